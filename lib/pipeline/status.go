package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// What a deployment's status is where no verdict speaks for it.
const (
	Unverified = "UNVERIFIED" // it has changed since its last run
	Overdue    = "OVERDUE"    // its runs have stopped
	Retired    = "RETIRED"
)

// Standing is what is known of one deployment now.
type Standing struct {
	document.Deployment
	Status         string        `json:"status"`
	Reason         string        `json:"reason,omitzero"`
	Admission      int64         `json:"admission,omitzero"`
	ReleaseID      string        `json:"release_id,omitzero"`
	ContractSHA256 string        `json:"contract_sha256,omitzero"`
	LastRun        document.Time `json:"last_run,omitzero"`
	RecordSHA256   string        `json:"record_sha256,omitzero"`
}

// Deployments lists every deployment that has been admitted, in order.
func (p *Pipeline) Deployments(ctx context.Context) ([]document.Deployment, error) {
	admitted, err := p.Ledger.Latest(ctx, record.KindAdmission)
	if err != nil {
		return nil, err
	}
	// One lost row must not hide a release from a revocation that is meant for all.
	published, err := p.Ledger.Latest(ctx, record.KindPublication)
	maps.Copy(admitted, published)
	return slices.SortedFunc(maps.Keys(admitted), func(a, b document.Deployment) int {
		return cmp.Or(cmp.Compare(a.AgentID, b.AgentID), cmp.Compare(a.Environment, b.Environment))
	}), err
}

// Status returns the standing of every deployment. One whose chain cannot be
// read is an ERROR, and hides no other.
func (p *Pipeline) Status(ctx context.Context) ([]Standing, error) {
	deployments, err := p.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := p.Ledger.Latest(ctx, record.KindVerification)
	if err != nil {
		return nil, err
	}
	signers, err := Signers(ctx, p.ContractKeys)
	if err != nil {
		return nil, err
	}
	standings := make([]Standing, len(deployments))
	return standings, fanout.Each(ctx, len(deployments), func(ctx context.Context, i int) error {
		standings[i] = p.standing(ctx, deployments[i], runs[deployments[i]], signers)
		return ctx.Err()
	})
}

// StandingOf is Status for one admitted deployment.
func (p *Pipeline) StandingOf(ctx context.Context, d document.Deployment) (Standing, error) {
	run, _, err := p.Ledger.LatestOf(ctx, d, record.KindVerification)
	if err != nil {
		return Standing{}, err
	}
	signers, err := Signers(ctx, p.ContractKeys)
	if err != nil {
		return Standing{}, err
	}
	return p.standing(ctx, d, run, signers), ctx.Err()
}

func (p *Pipeline) standing(ctx context.Context, d document.Deployment, run ledger.Leaf, signers []document.Signer) Standing {
	s := Standing{Deployment: d, Status: string(readback.Error), Reason: ReasonTrustUnavailable}
	at, err := p.locateUnder(ctx, d, signers)
	newest := at.newest
	if err != nil || newest == nil {
		return s
	}
	if s.Admission = newest.Seq; len(newest.Releases) > 0 {
		s.ReleaseID, s.ContractSHA256 = newest.Releases[0].ReleaseID, newest.Releases[0].Contract.SHA256
	}
	policy, err := p.OpenPolicy(ctx, newest)
	if err != nil {
		return s
	}
	s.LastRun, s.RecordSHA256 = run.Time, run.RecordSHA256
	if run.Status != "" && run.Admission != newest.Seq {
		if run, err = p.runSince(ctx, newest); err != nil {
			s.Reason = ReasonLedger
			return s
		}
	}
	switch {
	case policy.Retired:
		s.Status, s.Reason = Retired, ""
	case s.LastRun == "":
		s.Status, s.Reason = Unverified, "never_verified"
	case run.Status == "":
		s.Status, s.Reason = Unverified, "changed_since_last_run"
	case policy.Schedule.Overdue(run.Time.Instant(), p.now()):
		s.Status, s.Reason = Overdue, "last_run_"+strings.ToLower(run.Status)
	default:
		s.Status, s.Reason, s.LastRun, s.RecordSHA256 = run.Status, run.Reason, run.Time, run.RecordSHA256
	}
	return s
}

// runSince returns the newest run that speaks for an admission, if any does. A
// slow run under an older one may have been logged after it.
func (p *Pipeline) runSince(ctx context.Context, a *trust.Admission) (ledger.Leaf, error) {
	filter := ledger.Filter{AgentID: a.AgentID, Environment: a.Environment, Since: a.Time.Instant(), Descending: true}
	for leaf, err := range p.Ledger.Leaves(ctx, filter) {
		// A run that could not read the chain names no admission.
		if err != nil || leaf.Kind == record.KindVerification && (leaf.Admission == a.Seq || leaf.Admission == 0) {
			return leaf, err
		}
		if slices.Contains(record.AdmissionKinds, leaf.Kind) {
			break
		}
	}
	return ledger.Leaf{}, nil
}
