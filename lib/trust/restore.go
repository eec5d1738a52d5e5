package trust

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// RestoreSchema is a Restore's schema_version.
const RestoreSchema = "rollcall.restore.v1"

// RestorePrefix is where restores are stored. Gates do not read them.
const RestorePrefix = "restores/"

// A restored log's origin is its first origin, this, and the restore's digest. The
// origin thus cites the restore, and no checkpoint can be shown without it.
const restoreMark = "/restore/"

// Restore is a root's statement that the log goes on from a backup. The lost store may
// have signed larger trees, so the new ones are signed under another origin.
type Restore struct {
	SchemaVersion string        `json:"schema_version"`
	Time          document.Time `json:"time"`
	By            string        `json:"by"`
	Reason        string        `json:"reason"`
	Nonce         string        `json:"nonce"`        // no two restores of one backup share an origin
	RootVersion   int64         `json:"root_version"` // under which its signer is a root

	// These are signed checkpoints: the backup's, and the newest that anyone had kept.
	Kept      string `json:"kept_checkpoint"`
	LastKnown string `json:"last_known_checkpoint"`

	// LostFrom is when the backup's last leaf was logged. It is absent for an empty log.
	LostFrom document.Time `json:"lost_from,omitzero"`

	// These are counts and not names, since a bundle shows the restore to the auditor of one deployment.
	Reapplied int64 `json:"revocations_applied_again"`
	Unchecked int64 `json:"deployments_without_gate_files"`
	Outdated  int64 `json:"deployments_with_older_documents"`
}

// Check applies every rule that needs no other document and no clock.
func (r *Restore) Check() error {
	if min(r.RootVersion, r.Reapplied, r.Unchecked, r.Outdated) < 0 {
		return document.Invalid("", "has a negative number")
	}
	if r.LostFrom != "" {
		if err := r.LostFrom.Check("lost_from"); err != nil {
			return err
		}
	}
	return document.First(
		document.CheckSchema(r.SchemaVersion, RestoreSchema), r.Time.Check("time"),
		document.CheckIdentifier("by", r.By), document.CheckIdentifier("reason", r.Reason), document.CheckIdentifier("nonce", r.Nonce),
	)
}

// SignedRestore is a Restore as it is stored.
type SignedRestore struct {
	*Restore
	Bytes []byte

	envelope *document.Envelope
}

// ParseRestore reads a stored restore. It does not check the signature.
func ParseRestore(data []byte) (*SignedRestore, error) {
	e, err := document.ParseEnvelope(data)
	if err != nil {
		return nil, err
	}
	r, err := document.Parse[Restore](e.Payload)
	return &SignedRestore{r, data, e}, document.UnlessNewer(err, e.Payload, RestoreSchema)
}

// Key is where the restore is stored.
func (r *SignedRestore) Key() string { return RestorePrefix + r.envelope.Digest() + ".json" }

// Origin is the name of the log after the restore.
func (r *SignedRestore) Origin() string {
	before, _, _ := strings.Cut(r.Kept, "\n")
	return FirstOrigin(before) + restoreMark + r.envelope.Digest()
}

// CheckSigner refuses a restore that no root of its day has signed.
func (r *SignedRestore) CheckSigner(roots Roots) error {
	if r.RootVersion > roots.Ref().Version {
		return fmt.Errorf("is under root version %d, which is missing", r.RootVersion)
	}
	roots.Rotations = roots.Rotations[:r.RootVersion]
	if _, err := byRoot(roots.Current(), r.envelope); err != nil {
		return errors.New("is not signed by a root")
	}
	return nil
}

// FirstOrigin returns the origin that a log had before any restore. Root documents
// name a store by it for ever, since gates refuse one that changes it.
func FirstOrigin(origin string) string {
	first, _ := splitOrigin(origin)
	return first
}

// RestoreKey returns where the restore that began an origin is stored, if one did.
func RestoreKey(origin string) (key string, restored bool) {
	_, digest := splitOrigin(origin)
	return RestorePrefix + digest + ".json", digest != ""
}

func splitOrigin(origin string) (first, digest string) {
	if first, digest, ok := strings.Cut(origin, restoreMark); ok && document.CheckDigest("", digest) == nil {
		return first, digest
	}
	return origin, ""
}
