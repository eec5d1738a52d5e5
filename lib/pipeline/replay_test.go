package pipeline_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestNonceIsReservedBeforeCollection(t *testing.T) {
	s := newSite(t).deploy()
	var rival error
	s.Collect = func(ctx context.Context, r challenge.Request) (*challenge.Reply, error) {
		id := port.ReplayIDOf("nonce", s.Issuer, r.Nonce)
		rival = s.Replay.Claim(ctx, "rival", []port.ReplayID{id}, s.Now.Add(time.Hour))
		return nil, errInjected
	}
	result := s.verify(readback.Error, challenge.Unreachable)
	documenttest.WantError(t, rival, "used before")
	documenttest.WantEqual(t, "the nonce", s.record(result.RecordSHA256).Run.Challenges[0].Disposition, record.Reserved)
}

func TestNoChallengeWithoutAReservation(t *testing.T) {
	s := newSite(t).deploy()
	s.during(func() { t.Error("the gates were challenged") })
	s.lose("Replay.Claim", "")
	result := s.verify(readback.Error, pipeline.ReasonReplayStore)
	documenttest.WantEqual(t, "the nonce", s.record(result.RecordSHA256).Run.Challenges[0].Disposition, record.Unknown)
}

func TestLostReplayStoreIsAnErrorAndNoReset(t *testing.T) {
	s := newSite(t).deploy()
	database := func() []string { return trusttest.Must(filepath.Glob(filepath.Join(s.dir, "rollcall.db*")))(t) }
	s.during(func() {
		for _, name := range database() {
			s.must(os.Remove(name))
		}
	})
	for range 2 { // lost in mid-run, then absent at a start
		result := s.want(s.Reconcile(t.Context(), s.request()), readback.Error, pipeline.ReasonReplayStore)
		documenttest.WantText(t, result.Detail, "the replay store is missing")
		s.restart()
	}
	documenttest.WantEqual(t, "the database's files", database(), nil)

	s.must(s.store.RemakeDatabase()) // an audit reads the index, and cannot finish without one
}
