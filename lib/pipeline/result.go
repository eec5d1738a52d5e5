package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"time"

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
	ReasonStalled           = "run_stalled"
	ReasonIdle              = "deployment_idle"
	ReasonIdleUnchecked     = "idle_unchecked"
	ReasonUnaccounted       = "unaccounted_address"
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

	// Releases counts the gates that proved each active release. ReleaseID is only
	// the manifest's, which in a rollout no gate may hold yet.
	Releases  record.Releases `json:"releases"`
	RolledOut bool            `json:"rollout_complete"` // every gate proved the current release

	// Silent are the addresses at which the collector found a gate and got no readback.
	Silent []record.Silence `json:"silent_addresses,omitzero"`

	// Revoked says which gates still hold each revoked contract.
	Revoked []record.Holders `json:"revoked_contracts,omitzero"`

	// Warnings are of what will soon expire, and of what a pass does not cover.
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
	result.Releases, result.RolledOut, result.Silent = r.Releases(), r.RolledOut(), r.Run.Silent()
	result.Warnings, result.Revoked = Warnings(r), r.Run.Revoked
	result.Problems, result.KeyIDs = r.Run.Problems, make(map[string]string, len(r.Run.Readbacks))
	for _, proof := range r.Run.Readbacks {
		if _, seen := result.KeyIDs[proof.Instance]; !seen {
			result.Checked, result.KeyIDs[proof.Instance] = append(result.Checked, proof.Instance), proof.KeyID
		}
	}
	return result
}

// Warnings words what a run's verdict leaves unsaid.
func Warnings(r *record.Record) (warnings []string) {
	if r.Run == nil {
		return nil
	}
	if silent := r.Run.Silent(); len(silent) > 0 && Clean(r.Status, r.Reason) {
		warnings = append(warnings, record.SilenceWarning(silent))
	}
	if c := r.Run.Collector; c != nil && c.GateFormat < c.PolicyFormat && len(r.Run.Readbacks) > 0 {
		warnings = append(warnings, fmt.Sprintf("The policy needs gates of format level %d, and the levels are: %s. An older gate hears of no revocation or release.",
			c.PolicyFormat, c.Formats()))
	}
	if since := r.Run.FailingSince; since != "" {
		warnings = append(warnings, fmt.Sprintf("Runs were failing from %s or earlier, and none has shown that to be over.", since.Instant().UTC().Format(time.RFC3339)))
	}
	if seq := r.Run.LaterInventory; seq > 0 {
		warnings = append(warnings, fmt.Sprintf("A new inventory (admission %d) came after the gates were asked. This run does not cover it.", seq))
	}
	if r.Status == string(readback.Pass) && r.Releases() == nil {
		warnings = append(warnings, "The run was made during an overlap, and its record does not say how many gates held which release.")
	}
	expiring := r.Run.Expiring(r.Time.Instant())
	for _, what := range slices.Sorted(maps.Keys(expiring)) {
		warnings = append(warnings, record.ExpiryWarning(what, expiring[what], r.Time.Instant()))
	}
	return warnings
}

// Clean reports whether a run found all as it should be: a pass, or no gate where none is listed.
func Clean(status, reason string) bool {
	return status == string(readback.Pass) || reason == ReasonIdle
}
