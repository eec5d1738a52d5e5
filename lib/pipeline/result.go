package pipeline

import (
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// The reasons that the pipeline itself gives. Others come from packages
// readback, challenge and trust.
const (
	ReasonUnknownDeployment = "unknown_deployment"
	ReasonTrustUnavailable  = "trust_unavailable"
	ReasonMaterialize       = "materialize_failed"
	ReasonCredentials       = "credentials_unavailable"
	ReasonReplayStore       = "replay_store_unavailable"
	ReasonLedger            = "ledger_unavailable"
	ReasonSuperseded        = "superseded"
	ReasonInterrupted       = "interrupted"
	ReasonAbandoned         = "run_abandoned"
	ReasonIdle              = "deployment_idle"
)

// Result is a run's verdict, with the members that the spec gives it.
type Result struct {
	Status readback.Status `json:"status"`
	Reason string          `json:"reason"`
	Detail string          `json:"detail,omitzero"`
	document.Deployment
	ReleaseID string   `json:"release_id,omitzero"`
	Checked   []string `json:"checked_instances"`
	readback.Problems
	KeyIDs map[string]string `json:"verified_readback_key_ids"`

	// Revoked says which gates still hold each revoked contract.
	Revoked []record.Holders `json:"revoked_contracts,omitzero"`

	// Warnings are of what will soon expire.
	Warnings []string `json:"warnings,omitzero"`

	// AttemptID names the run in logs.
	AttemptID string `json:"-"`

	// RecordSHA256 is absent only where nothing could be recorded.
	RecordSHA256 string `json:"record_sha256,omitzero"`
}

// ResultOf reads the result out of a verification's record.
func ResultOf(r *record.Record, digest string) *Result {
	result := &Result{
		Status: readback.Status(r.Status), Reason: r.Reason, Detail: r.Detail,
		Deployment: r.Deployment, ReleaseID: r.ReleaseID, AttemptID: r.AttemptID, RecordSHA256: digest,
	}
	if r.Run == nil {
		return result
	}
	expiring := r.Run.Expiring(r.Time.Instant())
	for _, what := range slices.Sorted(maps.Keys(expiring)) {
		result.Warnings = append(result.Warnings, record.ExpiryWarning(what, expiring[what], r.Time.Instant()))
	}
	result.Revoked = r.Run.Revoked
	result.Problems, result.KeyIDs = r.Run.Problems, make(map[string]string, len(r.Run.Readbacks))
	for _, proof := range r.Run.Readbacks {
		if _, seen := result.KeyIDs[proof.Instance]; !seen {
			result.Checked, result.KeyIDs[proof.Instance] = append(result.Checked, proof.Instance), proof.KeyID
		}
	}
	return result
}
