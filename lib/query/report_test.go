package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/query/querytest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func report(s *querytest.Store, env string, since, until int) *query.Report {
	return must(query.NewReport(s.T.Context(), s.Pipeline, query.ReportTerms{Env: env, Since: string(s.Minute(since)), Until: string(s.Minute(until))}))
}

// Each letter is a minute's state, worked out from NewHistory's script and not from
// any output: Proved, Failing, Unproved, Idle, or a dot for inactive.
var minutes = map[string]string{
	"production": "UPPPPPPPPP" + "FFFFFFFFFF" + "FFFFFFPPPP" + "PPPPPPPPPP" + "PUUUUUUUUU" + "PPUUPPUPPP" +
		"UUPPPPPPPP" + "FFFFFFFFFF" + "FUUUUUUUUU" + "FFFFFFFFFF" + "FFFFFFFFFF" + "PPPPPPPPPP",
	"staging": strings.Repeat(".", 40) + "UUUUUPPPPP" + "PPPIIIIIII" + strings.Repeat(".", 60),
}

func TestEveryPeriodAndMomentOfAHistory(t *testing.T) {
	t.Parallel()
	h := querytest.NewHistory(t)
	states := map[byte]string{'P': query.Proved, 'F': query.Failing, 'U': query.Unproved, 'I': query.Idle, '.': query.Inactive}
	for _, d := range []document.Deployment{h.Support.Deployment, h.Other.Deployment} {
		line := minutes[d.Environment]
		for since := range len(line) {
			held := must(query.HeldAt(t.Context(), h.Pipeline, d, "", string(h.Minute(since))))
			documenttest.WantEqual(t, fmt.Sprint(d, " at minute ", since), held.State, states[line[since]])

			until := min(since+1+since%3*20, len(line))
			count := func(state string) query.Seconds { return query.Seconds(60 * strings.Count(line[since:until], state)) }
			r := report(h.Store, d.Environment, since, until)
			var gaps query.Seconds
			for _, gap := range r.Deployments[0].Gaps {
				gaps += gap.InPeriod
			}
			documenttest.WantEqual(t, fmt.Sprint(d, " from ", since, " to ", until),
				[]query.Seconds{r.Proved, r.Failing, r.Unproved, r.Idle, gaps}, []query.Seconds{count("P"), count("F"), count("U"), count("I"), count("U")})
		}
	}
}

// words gives each stretch in minutes, as "start-end (of which in the period)".
func words(s *querytest.Store, h *query.History) (list []string) {
	stretch := func(x query.Stretch) string {
		start := x.Start.Instant().Sub(s.Start).Minutes()
		if x.End == "" {
			return fmt.Sprintf("%g- (%g)", start, x.InPeriod/60)
		}
		documenttest.WantEqual(s.T, "the length", float64(x.Length), x.End.Instant().Sub(x.Start.Instant()).Seconds())
		return fmt.Sprintf("%g-%g (%g)", start, x.End.Instant().Sub(s.Start).Minutes(), x.InPeriod/60)
	}
	for _, e := range h.Exceptions {
		text := fmt.Sprint(stretch(e.Stretch), " ", e.Gates, " ", e.EndedBy)
		for _, c := range e.Causes {
			text += fmt.Sprintf(", %d %s", c.Runs, c.Status)
		}
		list = append(list, text)
	}
	for _, g := range h.Gaps {
		list = append(list, stretch(g.Stretch)+" "+g.Cause)
	}
	return list
}

func TestAReportWhoseExceptionsCrossBothEdges(t *testing.T) {
	t.Parallel()
	h := querytest.NewHistory(t)
	r := report(h.Store, "", 20, 100)
	other, support := r.Deployments[0], r.Deployments[1]
	documenttest.WantEqual(t, "shares", []string{support.Percent(), other.Percent(), r.Percent()}, []string{"37.50%", "61.53%", "40.86%"})
	documenttest.WantEqual(t, "stretches", words(h.Store, support), []string{
		"10-26 (6) [gate-1 gate-2] pass, 1 FAIL, 1 INSUFFICIENT_DATA",
		"70-110 (30) [stray] pass, 1 ERROR, 2 FAIL",
		"41-50 (9) no_run", "52-54 (2) changed_since_last_run", "56-57 (1) changed_since_last_run",
		"60-62 (2) changed_since_last_run", "81-90 (9) no_run",
	})
	documenttest.WantEqual(t, "the other's", words(h.Store, other), []string{"40-45 (5) never_verified"})
	documenttest.WantEqual(t, "runs", support.Runs, map[string]int{"PASS": 6, "INSUFFICIENT_DATA": 1, "ERROR": 1, "FAIL": 2})
	documenttest.WantEqual(t, "opening", support.Opening, []query.Holding{{ReleaseID: "1.0.0", ContractSHA256: h.First.ContractSHA256}})
	documenttest.WantText(t, support.Exceptions[1].Causes[0].Detail, "the collector is down")

	release, revocation, rotation := support.Releases[0], support.Revocations[0], support.Rotations[0]
	documenttest.WantEqual(t, "changes", []int{len(support.Releases), len(support.Revocations), len(support.Rotations)}, []int{1, 1, 1})
	documenttest.WantEqual(t, "the release", []any{release.ReleaseID, release.Previous, release.Approver, release.Submitter, *release.Delivery},
		[]any{"1.1.0", "1.0.0", "change-board", "pipeline", query.Seconds(5 * 60)})
	documenttest.WantEqual(t, "what it widens", release.Changes.Widens, []contract.Change{{Kind: "tool", Name: "refund", Old: "denied", New: "allowed"}})
	documenttest.WantEqual(t, "the revocation", []any{revocation.Time, revocation.Signer, revocation.Contracts},
		[]any{h.Minute(61), "revocation-2", []string{h.First.ContractSHA256}})
	documenttest.WantEqual(t, "the rotation", fmt.Sprint(rotation.Role, rotation.Added, rotation.Removed), "revocation[revocation-2] [revocation]")
	documenttest.WantEqual(t, "a delivery after the period", report(h.Store, "production", 52, 53).Deployments[0].Releases[0].DeliveredAt, h.Minute(57))
	documenttest.WantEqual(t, "a period inside a gap inside an exception", words(h.Store, report(h.Store, "production", 83, 85).Deployments[0]),
		[]string{"70-110 (2) [] pass, 1 ERROR", "81-90 (2) no_run"})

	var page strings.Builder
	h.Must(r.WriteHTML(&page))
	documenttest.WantText(t, page.String(), "40.86%", "&lt;script&gt;", "Exceptions (2)", "change-board", "tool refund")
	if strings.Contains(page.String(), "<script") {
		t.Error("a name became markup")
	}
}

func TestOnlyAFreshPassOfWhatIsAdmittedProves(t *testing.T) {
	t.Parallel()
	s := querytest.New(t)
	w := s.World("agent", "production")
	s.Admit(w.Policy(1, func(p *trust.Policy) { p.Schedule.Interval = new(trust.Seconds(60)) }), w.Inventory(1), w.SignedProfile(), w.Manifest(1))
	s.Run(w, readback.Pass, nil) // fresh for 3 minutes
	pass, _, err := s.Ledger.LatestOf(t.Context(), w.Deployment, record.KindVerification)
	s.Must(err)
	logLate := func(minute int, edit func(*ledger.Entry)) {
		entry := pass.Entry
		entry.AttemptID, entry.Time = record.NewAttemptID(), s.Minute(minute)
		edit(&entry)
		must(s.Ledger.Append(t.Context(), s.Now, entry))
	}
	s.At(5)
	logLate(3, func(*ledger.Entry) {}) // so fresh until 6
	s.At(10).Run(w, readback.Error, nil)
	s.At(11)
	logLate(9, func(*ledger.Entry) {}) // older than the error
	s.At(12).Admit(w.Inventory(2))
	logLate(12, func(*ledger.Entry) {}) // it ends the exception, but proves only the admission before
	logLate(12, func(e *ledger.Entry) { e.Status, e.Reason = "ERROR", pipeline.ReasonSuperseded })
	s.At(20)
	documenttest.WantEqual(t, "stretches", words(s, report(s, "", 0, 99).Deployments[0]),
		[]string{"10-12 (2) [] pass, 1 ERROR", "3-5 (2) no_run", "6-10 (4) no_run", "12- (8) changed_since_last_run"})
	documenttest.WantEqual(t, "from after the late runs", words(s, report(s, "", 15, 99).Deployments[0]), []string{"12- (5) changed_since_last_run"})
}

func TestAShareIsNeverRoundedUp(t *testing.T) {
	quarter := query.Seconds((92 * 24 * time.Hour).Seconds())
	documenttest.WantEqual(t, "a millisecond short", query.Times{Proved: quarter, Unproved: 0.001, Share: new(float64(quarter / (quarter + 0.001)))}.Percent(), "99.99%")
}

func TestWhatAGateHeld(t *testing.T) {
	t.Parallel()
	h := querytest.NewHistory(t)
	for _, c := range []struct {
		minute      int
		gate, state string
		attested    readback.Binding
	}{
		{12, "gate-0", "mismatched", h.Ancient}, {12, "gate-1", "proved", h.First}, {23, "gate-2", "missing", readback.Binding{}},
		{53, "gate-1", "proved", h.First}, {55, "gate-0", "proved", h.First}, {55, "gate-1", "proved", h.Second},
		{58, "gate-2", "unchecked", readback.Binding{}}, {95, "stray", "invalid", readback.Binding{}},
	} {
		held := must(query.HeldAt(t.Context(), h.Pipeline, h.Support.Deployment, c.gate, string(h.Minute(c.minute))))
		var want *query.Holding
		if c.attested.ReleaseID != "" {
			want = &query.Holding{ReleaseID: c.attested.ReleaseID, ContractSHA256: c.attested.ContractSHA256}
		}
		documenttest.WantEqual(t, fmt.Sprint(c.gate, " at ", c.minute), []any{held.Gate.State, held.Attested}, []any{c.state, want})
	}
}

func TestRootRotationsAreReportedAndFound(t *testing.T) {
	t.Parallel()
	s := querytest.New(t)
	w := s.World("agent", "production")
	s.Deploy(w)
	spare := w.NewKey(document.Ed25519, "spare")
	root := &trust.Root{
		SchemaVersion: trust.RootSchema, Version: 1, IssuedAt: s.Minute(0), LedgerOrigin: s.Ledger.Origin(),
		Roots: []document.JWK{s.Root.Key().JWK(), spare.Key().JWK()}, LedgerKeys: []trust.LedgerKey{{Key: must(s.LedgerKey(t.Context())).JWK()}},
	}
	s.At(1).Admit(w.Sign(s.Root, root), w.Sign(spare, root))
	rotations := report(s.At(2), "", 0, 2).Rotations
	documenttest.WantEqual(t, "rotations", fmt.Sprint(len(rotations), rotations[0].Role, rotations[0].Added, rotations[0].Removed), "1root[spare] []")
	documenttest.WantEqual(t, "what the spare signed", found(s, query.Terms{Signer: spare.Key().Thumbprint()}), "1:root")
}
