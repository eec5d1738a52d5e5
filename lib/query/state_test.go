package query_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/query/querytest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func deployed(t *testing.T) (*querytest.Store, *trusttest.World) {
	t.Parallel()
	s := querytest.New(t)
	w := s.World("agent", "production")
	s.Deploy(w)
	return s, w
}

func heldNow(s *querytest.Store, w *trusttest.World) *query.Held {
	return trusttest.Must(query.HeldAt(s.T.Context(), s.Pipeline, w.Deployment, "", ""))(s.T)
}

func stretches(s *querytest.Store, from int) []string {
	return words(s, report(s, "", from, 999).Deployments[0])
}

var silent = map[string]readback.Binding{"gate-1": {}}

func TestASlowPassDoesNotEndALaterFailure(t *testing.T) {
	s, w := deployed(t)
	s.Meanwhile = func() {
		s.Now = s.Now.Add(time.Second)
		s.Run(w, readback.Insufficient, silent)
		s.Now = s.Now.Add(time.Second)
	}
	s.Run(w, readback.Pass, nil)
	s.At(5)
	held := heldNow(s, w)
	documenttest.WantEqual(t, "held", []string{held.State, held.Run.Status}, []string{query.Failing, "INSUFFICIENT_DATA"})
	for _, from := range []int{0, 2} {
		h := report(s, "", from, 999).Deployments[0]
		if len(h.Exceptions) != 1 || h.Exceptions[0].End != "" || h.Proved != 0 {
			t.Errorf("from minute %d: proved for %s, with %q", from, h.Proved, stretches(s, from))
		}
	}
}

func TestASlowFailureIsAnExceptionThatALaterPassHasEnded(t *testing.T) {
	s, w := deployed(t)
	s.Meanwhile = func() { s.At(1).Run(w, readback.Pass, nil) }
	s.Run(w, readback.Insufficient, silent)
	s.At(5)
	documenttest.WantEqual(t, "the state", heldNow(s, w).State, query.Proved)
	documenttest.WantEqual(t, "stretches", stretches(s, 0), []string{"1-1 (0) [gate-1] pass, 1 INSUFFICIENT_DATA", "0-1 (1) never_verified"})
}

func TestAnExceptionThatEndsByDroppingItsGateSaysSo(t *testing.T) {
	s, w := deployed(t)
	s.Run(w, readback.Insufficient, silent)
	s.At(1).Admit(w.Inventory(2))
	s.Run(w, readback.Pass, nil)

	s.At(2).Run(w, readback.Insufficient, silent)
	delete(w.Gates, "gate-1")
	s.At(3).Admit(w.Inventory(3))
	s.Run(w, readback.Error, nil)
	s.At(4).Run(w, readback.Pass, nil)
	s.At(5)
	exceptions := report(s, "", 0, 999).Deployments[0].Exceptions
	documenttest.WantEqual(t, "the endings", []string{exceptions[0].EndedBy, exceptions[1].EndedBy}, []string{"pass", "gate_removed"})
	documenttest.WantEqual(t, "the gates", exceptions[1].Removed, []string{"gate-1"})
	documenttest.WantEqual(t, "in a period without the run that missed it", report(s, "", 3, 999).Deployments[0].Exceptions[0].EndedBy, "gate_removed")
}

func TestIdleTimeThatWasNotCheckedIsUnprovedAndEndsNoException(t *testing.T) {
	s, w := deployed(t)
	s.Run(w, readback.Insufficient, silent)
	clear(w.Gates)
	s.At(1).Admit(w.Inventory(2, func(v *trust.Inventory) { v.Idle = true }))
	s.Unreachable = true
	s.At(2).Run(w, readback.Insufficient, nil)
	documenttest.WantEqual(t, "the cause", heldNow(s, w).Cause, pipeline.ReasonIdleUnchecked)
	s.Unreachable = false
	s.At(6).Run(w, readback.Insufficient, nil)
	s.At(7)
	documenttest.WantEqual(t, "stretches", stretches(s, 0), []string{"0-6 (6) [gate-1] idle, 1 INSUFFICIENT_DATA", "2-6 (4) idle_unchecked"})
}

func TestAPassInAnOverlapSaysWhoHoldsWhatAndEndsWithIt(t *testing.T) {
	s, w := deployed(t)
	first := w.Binding()
	w.Profile.ReleaseID = "1.1.0"
	s.Admit(w.SignedProfile(), w.Manifest(2, func(m *trust.Manifest) { m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: s.Minute(3)}} }),
		w.Inventory(2, func(v *trust.Inventory) {
			v.Instances["gate-0"] = trust.Instance{KeyIDs: []string{"key-0"}, ReleaseID: new("1.0.0")}
		}))
	s.Run(w, readback.Pass, map[string]readback.Binding{"gate-0": first})
	held := heldNow(s.At(2), w)
	documenttest.WantEqual(t, "the releases", held.Proved, record.Releases{{ReleaseID: "1.1.0", Gates: 2}, {ReleaseID: "1.0.0", Gates: 1, Until: s.Minute(3)}})
	documenttest.WantEqual(t, "rolled out", held.RolledOut, false)
	for _, format := range []string{"oscal", "ocsf"} {
		var out strings.Builder
		s.Must(trusttest.Must(query.NewSearch(s.Pipeline, query.Terms{}))(t).Export(t.Context(), &out, format, nil))
		documenttest.WantText(t, out.String(), map[string]string{"oscal": "2 on 1.1.0, 1 on 1.0.0 until", "ocsf": `"rollout_complete":false`}[format])
	}

	s.At(5)
	documenttest.WantEqual(t, "stretches", stretches(s, 0), []string{"3- (2) overlap_ended"})
	standing := trusttest.Must(s.StandingOf(t.Context(), w.Deployment))(t)
	documenttest.WantEqual(t, "the standing", []string{standing.Status, standing.Reason}, []string{pipeline.Unverified, pipeline.OverlapEnded})
}
