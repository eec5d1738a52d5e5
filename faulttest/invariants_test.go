package faulttest

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// The invariants, each named for its breach.
const (
	falsePass     = "false PASS"
	acceptedTwice = "accepted twice"
	recordLost    = "record lost"
	recordDoubled = "record doubled"
	signedFork    = "signed fork"
	nonceLost     = "nonce without a record"
	auditFault    = "audit fault"
	stuck         = "no recovery"
	unpruned      = "replaced tile kept"

	wrongRunShown   = "wrong run shown"
	faultUntold     = "fault not announced"
	tamperingUntold = "tampering not announced"
	falseRecovery   = "false recovery"
)

// breaches has one example for each invariant that did not hold.
type breaches map[string]string

func (b breaches) unless(holds bool, invariant, format string, args ...any) {
	if !holds && b[invariant] == "" {
		b[invariant] = fmt.Sprintf(format, args...)
	}
}

func (b breaches) report(t testing.TB) {
	t.Helper()
	for invariant, example := range b {
		t.Errorf("%s: %s", invariant, example)
	}
}

// audit trusts only the keys that the store began with.
func (b breaches) audit(t testing.TB, p *pipeline.Pipeline) {
	keys := must(pipeline.PublicKeys(t.Context(), p.LedgerKeys))(t)
	report, err := audit.Store(t.Context(), p.Ledger, p.Objects, audit.Trust{Roots: p.Roots, LedgerKeys: keys[:1]})
	b.unless(err == nil && report.FaultCount == 0, auditFault, "%v %v", err, report.Faults)
}

// judge does what the next trigger and a later sweep would, and checks every invariant.
func (h *history) judge(t testing.TB, p *pipeline.Pipeline, docs *trusttest.World) breaches {
	b, ctx := breaches{}, t.Context()
	later, clock := p.Clock().Add(15*time.Minute), p.Clock
	p.Clock = func() time.Time { return later }
	newest, err := p.Confirm(ctx, docs.Deployment)
	err = document.First(err, p.Ledger.Sync(ctx), p.Sweep(ctx), p.Ledger.Prune(ctx))
	p.Clock = clock
	b.unless(err == nil, stuck, "%v", err)
	replaced := replacedTiles(t, p.Objects)
	b.unless(len(replaced) == 0, unpruned, "%v", replaced)
	b.audit(t, p)

	var leaves []ledger.Leaf
	for leaf, err := range p.Ledger.Leaves(ctx, ledger.Filter{}) {
		b.unless(err == nil, auditFault, "%v", err)
		if err == nil {
			leaves = append(leaves, leaf)
		}
	}
	h.checkRuns(t, b, p, leaves, docs.Issuer)
	h.checkPromises(b, leaves)
	h.checkSignatures(t, b, p.Ledger.Origin(), leaves)
	if newest != nil {
		logged := count(leaves, func(l ledger.Leaf) bool { return slices.Contains(record.AdmissionKinds, l.Kind) })
		b.unless(logged >= newest.Seq, recordLost, "%d of %d admissions are logged", logged, newest.Seq)
		b.unless(logged <= newest.Seq, recordDoubled, "%d admissions have %d leaves", newest.Seq, logged)
	}
	return b
}

func count(leaves []ledger.Leaf, match func(ledger.Leaf) bool) (n int64) {
	for _, leaf := range leaves {
		if match(leaf) {
			n++
		}
	}
	return n
}

func (h *history) checkRuns(t testing.TB, b breaches, p *pipeline.Pipeline, leaves []ledger.Leaf, issuer string) {
	recorded := map[port.ReplayID]string{} // to the attempt
	use := func(kind, value, attempt string) {
		id := port.ReplayIDOf(kind, issuer, value)
		b.unless(recorded[id] == "" || recorded[id] == attempt, acceptedTwice, "the %s %s", kind, value)
		recorded[id] = attempt
	}
	for _, leaf := range leaves {
		if leaf.Kind != record.KindVerification {
			continue
		}
		run, pass := must(p.ReadRecord(t.Context(), leaf.RecordSHA256))(t).Run, leaf.Status == string(readback.Pass)
		for _, c := range run.Challenges {
			use("nonce", c.Nonce, leaf.AttemptID)
			if truth := h.truths[c.Nonce]; pass {
				b.unless(truth.mayPass && truth.admission == leaf.Admission, falsePass, "leaf %d, where the truth was %+v", leaf.Index, truth)
				for _, jti := range truth.jtis {
					use("jti", jti, leaf.AttemptID)
				}
			}
		}
	}
	for id, owner := range h.claimed {
		b.unless(h.issued[id] || recorded[id] != "", nonceLost, "one that %s reserved", owner)
	}
	for nonce := range h.truths {
		b.unless(recorded[port.ReplayIDOf("nonce", issuer, nonce)] != "", nonceLost, "%s, which the gates were sent", nonce)
	}
}

func (h *history) checkPromises(b breaches, leaves []ledger.Leaf) {
	attempts := map[string]bool{}
	for _, leaf := range leaves {
		b.unless(!attempts[leaf.AttemptID], recordDoubled, "leaf %d, a %s", leaf.Index, leaf.Kind)
		attempts[leaf.AttemptID] = true
	}
	for _, r := range h.results {
		logged := count(leaves, func(l ledger.Leaf) bool { return l.RecordSHA256 == r.RecordSHA256 && l.Status == string(r.Status) })
		b.unless(logged > 0 || r.RecordSHA256 == "" && r.Status == readback.Error, recordLost, "the result %+v", r)
	}
	for _, o := range h.outcomes {
		logged := count(leaves, func(l ledger.Leaf) bool { return l.Admission == o.Admission && l.Status == record.Admitted })
		b.unless(logged > 0 || o.Status != record.Admitted, recordLost, "the outcome %+v", o)
	}
}

// checkSignatures holds that whatever a ledger key signed is a prefix of the log.
func (h *history) checkSignatures(t testing.TB, b breaches, origin string, leaves []ledger.Leaf) {
	var hashes []tlog.Hash
	stored := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, hashes[i])
		}
		return found, nil
	})
	prefixes := map[[32]byte]bool{}
	for n := range int64(len(leaves)) + 1 {
		text := torchwood.Checkpoint{Origin: origin, Tree: tlog.Tree{N: n, Hash: must(tlog.TreeHash(n, stored))(t)}}.String()
		prefixes[sha256.Sum256([]byte(text))] = true
		if n < int64(len(leaves)) {
			hashes = append(hashes, must(tlog.StoredHashes(n, must(leaves[n].Bytes())(t), stored))(t)...)
		}
	}
	for digest := range h.signed {
		b.unless(prefixes[digest], signedFork, "a checkpoint whose digest is %x", digest)
	}
}
