package audit

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// The schema_version of a bundle's first entry. The first had no upgrades, and is still read.
const (
	BundleSchema      = "rollcall.bundle.v2"
	firstBundleSchema = "rollcall.bundle.v1"
)

// The entries that a bundle has and a store does not.
const (
	claimName      = "bundle.json"
	checkpointName = "checkpoint"
	forgetName     = "forget"
	leafPrefix     = "leaves/"
	endPrefix      = "ends/"
)

// Limits on a bundle. A writer keeps to them, and a reader refuses what does not.
const (
	maxDeployments = 10_000
	maxClaimBytes  = 16 << 20
	maxSmallBytes  = 128 << 10 // a checkpoint, or a leaf with its proof
	maxHeldBytes   = 160 << 20
	maxHeldObjects = 100_000
)

func leafName(d document.Deployment, seq int64) string {
	return fmt.Sprintf("%s%s/%012d.json", leafPrefix, d.ID(), seq)
}

func recordName(digest string) string { return "records/" + digest + ".json" }

// claim is what a bundle says that it covers.
type claim struct {
	SchemaVersion string        `json:"schema_version"`
	Since         document.Time `json:"since,omitzero"`
	RootVersion   int64         `json:"root_version,omitzero"`
	Deployments   []claimed     `json:"deployments"`
	Consistency   *consistency  `json:"consistency,omitzero"`
}

type claimed struct {
	document.Deployment
	Until  document.Time `json:"until"`
	Sealed bool          `json:"sealed,omitzero"`
}

type consistency struct {
	Size  int64    `json:"size"` // of the older checkpoint
	Proof []string `json:"proof"`
}

// Check refuses a claim that covers nothing, or something twice.
func (c *claim) Check() error {
	err := document.First(
		document.OneOf(firstBundleSchema, BundleSchema)("schema_version", c.SchemaVersion),
		document.CheckFilled("deployments", c.Deployments),
	)
	if err == nil && len(c.Deployments) > maxDeployments {
		err = document.Invalid("deployments", "lists %d; the limit is %d", len(c.Deployments), maxDeployments)
	}
	if err == nil && (c.RootVersion < 0 || c.RootVersion > trust.MaxRootVersion) {
		err = document.Invalid("root_version", "want 0 to %d, got %d", trust.MaxRootVersion, c.RootVersion)
	}
	if err == nil && c.Since != "" {
		err = c.Since.Check("since")
	}
	if err != nil {
		return err
	}
	seen := map[document.Deployment]bool{}
	for i, d := range c.Deployments {
		err := document.First(d.Check(), d.Until.Check("until"))
		if err == nil && (seen[d.Deployment] || d.Until.Instant().Before(c.Since.Instant())) {
			err = errors.New("is listed twice, or ends before since")
		}
		if err != nil {
			return document.Within("deployments"+document.At(i), err)
		}
		seen[d.Deployment] = true
	}
	return nil
}

// provedLeaf is a leaf with its proof of inclusion in the bundle's checkpoint.
type provedLeaf struct {
	Index int64          `json:"index"`
	Leaf  jsontext.Value `json:"leaf"`
	Proof []string       `json:"proof"`
}

func encodeHashes(hashes []tlog.Hash) []string {
	texts := make([]string, len(hashes))
	for i, hash := range hashes {
		texts[i] = hash.String()
	}
	return texts
}

func decodeHashes(texts []string) ([]tlog.Hash, error) {
	var hashes []tlog.Hash
	for i, text := range texts {
		hash, err := tlog.ParseHash(text)
		if err != nil {
			return nil, document.Within("proof"+document.At(i), err)
		}
		hashes = append(hashes, hash)
	}
	return hashes, nil
}
