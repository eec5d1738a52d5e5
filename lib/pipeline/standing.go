package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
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

// Why a deployment is Unverified.
const (
	NeverVerified = "never_verified"
	Changed       = "changed_since_last_run"
	OverlapEnded  = "overlap_ended" // since the last run, which found gates on that release
)

// ReasonRecordLost makes an ERROR of a deployment whose last run's record is missing or changed.
const ReasonRecordLost = "record_unreadable"

// holdersNamed keeps a row of a large fleet's status short.
const holdersNamed = 3

// Standing is what is known of one deployment now.
type Standing struct {
	document.Deployment
	Status         string        `json:"status"`
	Reason         string        `json:"reason,omitzero"`
	Detail         string        `json:"detail,omitzero"`
	Admission      int64         `json:"admission,omitzero"`
	ReleaseID      string        `json:"release_id,omitzero"` // the manifest's
	ContractSHA256 string        `json:"contract_sha256,omitzero"`
	LastRun        document.Time `json:"last_run,omitzero"`
	RecordSHA256   string        `json:"record_sha256,omitzero"`

	// Releases counts gates only while a run speaks for the deployment.
	Releases  record.Releases `json:"releases"`
	RolledOut bool            `json:"rollout_complete"`
	Warnings  []string        `json:"warnings,omitzero"`

	// HoldingRevoked counts the gates that hold a revoked contract, or have not proved otherwise.
	HoldingRevoked int `json:"gates_holding_revoked,omitzero"`
	// FailingSince is set where an idle deployment cannot be checked, and was failing before that.
	FailingSince document.Time `json:"failing_since,omitzero"`

	Expires map[string]document.Time `json:"expires,omitzero"` // as that run found
}

// Idle reports whether the inventory lists no gates, and no run has contradicted it.
func (s Standing) Idle() bool { return s.Reason == ReasonIdle || s.Reason == ReasonIdleUnchecked }

// NeedsAttention reports whether a person should look at the deployment.
func (s Standing) NeedsAttention() bool {
	return s.Status != string(readback.Pass) && s.Status != Retired && !s.Idle() || s.FailingSince != ""
}

// RollingOut reports a pass in which not every gate proved the current release.
func (s Standing) RollingOut() bool { return s.Status == string(readback.Pass) && !s.RolledOut }

// Caveats words what the status alone does not say.
func (s Standing) Caveats() (caveats []string) {
	if s.RollingOut() {
		caveats = append(caveats, "The rollout of "+s.ReleaseID+" is incomplete.")
	}
	if s.Reason == ReasonIdleUnchecked || s.Reason == ReasonUnaccounted || s.Reason == ReasonRecordLost || s.Reason == OverlapEnded {
		caveats = append(caveats, s.Detail)
	}
	return append(caveats, s.Warnings...)
}

func (s Standing) as(status, reason, detail string) Standing {
	s.Status, s.Reason, s.Detail = status, reason, detail
	return s
}

// standing takes the run that was logged last, or a zero leaf where there is none.
func (p *Pipeline) standing(ctx context.Context, d document.Deployment, run ledger.Leaf, signers []document.Signer) Standing {
	const failed = string(readback.Error)
	s := Standing{Deployment: d}
	at, err := p.locateUnder(ctx, d, signers)
	a := at.newest
	if err != nil || a == nil {
		return s.as(failed, ReasonTrustUnavailable, document.First(err, errors.New("it has no admission")).Error())
	}
	if s.Admission = a.Seq; len(a.Releases) > 0 {
		s.ReleaseID, s.ContractSHA256 = a.Releases[0].ReleaseID, a.Releases[0].Contract.SHA256
	}
	policy, err := p.OpenPolicy(ctx, a)
	var overlaps []trust.Overlap
	if err == nil {
		overlaps, err = p.Reader().Overlaps(ctx, a)
	}
	if err != nil {
		return s.as(failed, ReasonTrustUnavailable, err.Error())
	}
	if run, err = p.askedLast(ctx, run, a.Seq); err != nil {
		return s.as(failed, ReasonLedger, err.Error())
	}

	now := p.now()
	if s.LastRun, s.RecordSHA256 = run.Time, run.RecordSHA256; policy.Retired {
		return s.as(Retired, "", "")
	}
	switch s.Releases = activeReleases(a, overlaps, a.Revocations, now); {
	case run.Status == "":
		return s.as(Unverified, NeverVerified, "")
	case run.Admission != a.Seq && run.Admission != 0: // a run that could not read the chain names no admission
		return s.as(Unverified, Changed, "")
	case policy.Schedule.Overdue(run.Time.Instant(), now):
		return s.as(Overdue, "last_run_"+strings.ToLower(run.Status), "")
	}

	r, err := p.ReadRecord(ctx, run.RecordSHA256)
	if err != nil {
		return s.as(failed, ReasonRecordLost, err.Error())
	}
	if end := r.Releases().FirstStop(); run.Status == string(readback.Pass) && !end.IsZero() && !now.Before(end) {
		return s.as(Unverified, OverlapEnded, "the last run found "+r.Releases().String())
	}
	if s.RolledOut, s.Warnings = r.RolledOut(), Warnings(r); r.Run != nil {
		s.Expires, s.FailingSince = r.Run.Expires, r.Run.FailingSince
		for _, h := range r.Run.Revoked {
			s.HoldingRevoked += len(h.Active) + h.InDoubt()
			s.Warnings = append(s.Warnings, h.Sentences(holdersNamed)...)
		}
	}
	for i := range s.Releases {
		s.Releases[i].Gates = r.Releases().On(s.Releases[i].ReleaseID)
	}
	return s.as(run.Status, run.Reason, r.Detail)
}

// askedLast goes back from the run that was logged last, as far as a run could
// outrank it. That is one leaf, unless runs overlapped or a record was held up.
func (p *Pipeline) askedLast(ctx context.Context, last ledger.Leaf, newestAdmission int64) (ledger.Leaf, error) {
	// Past this many, the run in hand is long stale and is shown as overdue.
	const mostRead = 1000
	now, underNewest := p.now(), true // whether the leaves so far could be under the newest admission
	for leaf, read := last, 0; leaf.Seq > 1 && read < mostRead; read++ {
		var err error
		if leaf, err = p.Ledger.Previous(ctx, leaf); err != nil {
			return last, err
		}
		if leaf.Kind == record.KindVerification && record.Outranks(leaf.Entry, last.Entry, now) {
			last = leaf
		}
		underNewest = underNewest && !slices.Contains(record.AdmissionKinds, leaf.Kind)
		if !leaf.LoggedAt.Instant().After(last.Time.Instant()) && (last.Admission == newestAdmission || last.Admission == 0 || !underNewest) {
			break
		}
	}
	return last, nil
}
