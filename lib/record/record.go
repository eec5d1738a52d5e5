// Package record defines the evidence that the ledger keeps: one canonical JSON
// object for each admission, publication, refusal and verification attempt.
//
// A record holds digests of tokens and documents, never a token or a credential.
package record

import (
	"encoding/hex"

	"github.com/google/uuid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// A record's schema_version is the first that has all its members, so that an
// older program asks for an upgrade only where it needs one.
const (
	Schema   = "rollcall.record.v1"
	SchemaV2 = "rollcall.record.v2"
)

// The kinds of record.
const (
	KindAdmission    = "admission"
	KindRevocation   = "revocation"
	KindPublication  = "publication"
	KindRefusal      = "refusal"
	KindVerification = "verification"
	KindRotation     = "rotation" // a root document, of no one deployment
	KindRecovery     = "recovery" // of the replay store, or of the whole store from a backup
	KindSeal         = "seal"     // ends a deployment's chain in an audit bundle
)

// The statuses of records other than verifications, which have the four verdicts.
const (
	Admitted  = "ADMITTED"
	Published = "PUBLISHED"
	Refused   = "REFUSED"
	Sealed    = "SEALED"
	Recovered = "RECOVERED"
)

// Kinds and Statuses list the values that a filter may ask for.
var (
	Kinds    = []string{KindAdmission, KindRevocation, KindPublication, KindRefusal, KindVerification, KindRotation, KindSeal, KindRecovery}
	Statuses = []string{
		string(readback.Pass), string(readback.Fail), string(readback.Insufficient), string(readback.Error),
		Admitted, Published, Refused, Sealed, Recovered,
	}
)

// AdmissionKinds are the kinds that record an admission.
var AdmissionKinds = []string{KindAdmission, KindRevocation}

// Record is one piece of evidence.
type Record struct {
	SchemaVersion string        `json:"schema_version"`
	AttemptID     string        `json:"attempt_id"`
	Kind          string        `json:"kind"`
	Time          document.Time `json:"time"` // of a run, when it asked the gates
	document.Deployment
	Status    string `json:"status"`
	Reason    string `json:"reason,omitzero"`
	Detail    string `json:"detail,omitzero"`
	ReleaseID string `json:"release_id,omitzero"`
	Trigger   string `json:"trigger,omitzero"` // what, or who, started it

	Admission *AdmissionRef    `json:"admission,omitzero"`
	Documents []trust.TypedRef `json:"documents,omitzero"`

	Publication *Publication `json:"publication,omitzero"`
	Refusal     *Refusal     `json:"refusal,omitzero"`
	Rotation    *Rotation    `json:"rotation,omitzero"`
	Rules       *Rules       `json:"rules,omitzero"`
	Run         *Run         `json:"run,omitzero"`
}

// AdmissionRef names the admission that a record is about.
type AdmissionRef struct {
	Seq    int64  `json:"seq"`
	SHA256 string `json:"sha256"`
}

// Publication is a contract that was published and read back.
type Publication struct {
	Binding readback.Binding `json:"binding"`
	Key     string           `json:"key"`

	// Compared says which upstream facts the contract was held to, and which not.
	Compared trust.Compared `json:"compared"`

	Evaluation *evaluation.Summary `json:"evaluation,omitzero"`
}

// Refusal is one refused document, or the count of a flood of them.
type Refusal struct {
	Type   trust.Type `json:"type,omitzero"`
	SHA256 string     `json:"sha256,omitzero"`
	Count  int64      `json:"count"`
}

// Run is what one verification attempt expected and saw.
type Run struct {
	Challenges []Challenge `json:"challenges"`
	Expected   []string    `json:"expected_instances"`
	readback.Problems
	JTIs       string           `json:"jti_disposition"`
	JWKSSHA256 string           `json:"jwks_sha256,omitzero"`
	Readbacks  []readback.Proof `json:"readbacks"`
	StartedAt  document.Time    `json:"started_at"`
	EndedAt    document.Time    `json:"ended_at,omitzero"`

	Releases  Releases   `json:"releases,omitzero"`
	Collector *Collector `json:"collector,omitzero"` // absent where it gave no reply

	// LaterInventory is the admission of an inventory that came after the gates were asked.
	LaterInventory int64 `json:"later_inventory_admission,omitzero"`

	// FailingSince is set in a run that could not check an idle deployment, where the
	// runs before it had found a fault that lasted. Nothing has shown that fault to be over.
	FailingSince document.Time `json:"failing_since,omitzero"`

	// Revoked has an entry for each release in the run whose contract or signer is revoked.
	Revoked []Holders `json:"revoked_contracts,omitzero"`

	// Expires says when the policy, inventory, contract, goal manifest and certificates do,
	// and when the evaluation's calibration, reviews and waivers lapse.
	Expires map[string]document.Time `json:"expires,omitzero"`
}

// Challenge is one nonce, and what the gates of its release had to hold.
type Challenge struct {
	ReleaseID   string            `json:"release_id"`
	Binding     *readback.Binding `json:"binding,omitzero"` // absent where no gate runs the release
	Nonce       string            `json:"nonce"`
	Disposition string            `json:"nonce_disposition"`
}

// What the replay store did with a nonce, or with a run's JTIs.
const (
	NotConsumed = "not_consumed"
	Reserved    = "reserved"
	Consumed    = "consumed"
	Replayed    = "replayed"
	Unknown     = "unknown" // the store gave no answer
)

// NewAttemptID returns an id that no other attempt has. It is a version 7 UUID,
// which starts with the time, so that the ledger can index many as one.
func NewAttemptID() string { return uuid.Must(uuid.NewV7()).String() }

// AttemptIDFor returns the id of the one attempt that the parts describe, so
// that whoever records it again is recording the same attempt.
func AttemptIDFor(parts ...string) string {
	sum := document.HashParts(parts...)
	return hex.EncodeToString(sum[:16])
}

// About ties the record to an admission and names the documents in it.
func (r *Record) About(a *trust.Admission) {
	r.Admission, r.Documents = &AdmissionRef{a.Seq, a.Digest()}, a.Documents()
	if len(a.Releases) > 0 {
		r.ReleaseID = a.Releases[0].ReleaseID
	}
}

// Parse reads a stored record.
func Parse(data []byte) (*Record, error) {
	r, err := document.Parse[Record](data)
	return r, document.UnlessNewer(err, data, SchemaV2)
}

// Check refuses a record of another schema or of no known kind.
func (r *Record) Check() error {
	return document.First(
		document.OneOf(Schema, SchemaV2)("schema_version", r.SchemaVersion),
		document.OneOf(Kinds...)("kind", r.Kind),
		document.OneOf(Statuses...)("status", r.Status),
		r.Time.Check("time"),
	)
}

// Entry is the summary of the record that goes into its leaf.
func (r *Record) Entry(digest string) ledger.Entry {
	entry := ledger.Entry{
		AttemptID: r.AttemptID, Kind: r.Kind, Time: r.Time, Deployment: r.Deployment,
		Status: r.Status, Reason: r.Reason, ReleaseID: r.ReleaseID, RecordSHA256: digest,
	}
	if r.Admission != nil {
		entry.Admission = r.Admission.Seq
	}
	return entry
}
