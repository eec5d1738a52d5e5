package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Store audits a ledger and the objects that its records name. It writes nothing,
// and others may submit and verify meanwhile. Damage is a fault in the report; an
// error means that the store did not answer.
func Store(ctx context.Context, l *ledger.Ledger, objects port.Objects, t Trust) (*Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := newStore(ctx, objects, t, stop)
	err := t.check()
	if err == nil {
		err = s.audit(ctx, l, t)
	}
	if err = document.First(context.Cause(ctx), err); err != nil {
		return s.report.unfinished(fmt.Errorf("auditing the store: %w", err))
	}
	return s.report, nil
}

type store struct {
	*checker
	objects port.Objects
	given   []document.Key // the auditor's own ledger keys

	// stop ends the audit once the store fails, which the rules would take for damage.
	stop context.CancelCauseFunc
}

func newStore(ctx context.Context, objects port.Objects, t Trust, stop context.CancelCauseFunc) *store {
	s := &store{objects: objects, given: t.LedgerKeys, stop: stop}
	s.checker = newChecker(t, func(key string) ([]byte, error) { return s.get(ctx, key) })
	s.upgrades = func(d document.Deployment) (trust.Upgrades, error) { return s.upgradesOf(ctx, d) }
	return s
}

func (s *store) get(ctx context.Context, key string) ([]byte, error) {
	if !plainKey().MatchString(key) { // a forged admission may name anything
		return nil, fmt.Errorf("%s is not the name of an object", document.Quote(key))
	}
	data, err := s.objects.Get(ctx, key)
	if errors.Is(err, port.ErrNotFound) {
		return nil, faultf(key, "is missing")
	} else if err != nil {
		s.stop(err)
	}
	return data, err
}

func (s *store) audit(ctx context.Context, l *ledger.Ledger, t Trust) error {
	// Listed before the checkpoint is read, so that it covers all but the newest.
	newest := map[string]int64{}
	s.each(ctx, admissionPrefix, func(key string) error {
		id, seq, err := splitAdmissionKey(key)
		if err == nil {
			newest[id] = max(newest[id], seq)
		}
		return err
	})
	if !s.followRoots(ctx, &t) {
		return nil
	}
	log, err := s.checkLog(ctx, l, t.LedgerKeys)
	s.adopt(log)
	if err != nil || log.Checkpoint.Note == nil {
		return err
	}
	s.report.describe(log.Checkpoint)
	s.checkSigner(ctx, l, log.Checkpoint)
	s.checkRestores(ctx, l, log.Checkpoint, t.LedgerKeys)
	s.report.checkSaved(t, log.Checkpoint, func(older ledger.Checkpoint) (tlog.TreeProof, error) {
		return l.Prover(log.Checkpoint).Consistency(ctx, older)
	})
	for _, id := range slices.Sorted(maps.Keys(newest)) {
		s.report.note(admissionPrefix+id+"/", s.checkChain(id, newest[id]))
	}
	s.each(ctx, trust.UpgradePrefix, func(key string) error { return s.checkUpgrade(ctx, key) })
	s.each(ctx, headPrefix, s.checkHead)
	for _, prefix := range []string{documentPrefix, contractPrefix} {
		s.each(ctx, prefix, func(key string) error {
			data, err := s.source(key)
			if err != nil {
				return err
			}
			return checkNamed(key, data)
		})
	}
	return nil
}

// checkLog audits the ledger, and parses its records on all cores.
func (s *store) checkLog(ctx context.Context, l *ledger.Ledger, keys []document.Key) (log ledger.Report, err error) {
	type visited struct {
		leaf   ledger.Leaf
		data   []byte
		record *record.Record
	}
	visits := func(yield func(*visited) bool) {
		log, err = l.Audit(ctx, keys, func(leaf ledger.Leaf, data []byte) error {
			yield(&visited{leaf: leaf, data: data}) // the loop below never stops
			return nil
		})
	}
	parse := func(_ context.Context, v *visited) (_ *visited, err error) {
		v.record, err = readRecord(v.leaf, v.data)
		return v, err
	}
	for v, fault := range fanout.Ahead(ctx, 4*runtime.GOMAXPROCS(0), visits, parse) {
		s.take(v.leaf, v.record, fault)
	}
	return log, err
}

// followRoots checks the root documents, and gives t the ledger keys that they list.
func (s *store) followRoots(ctx context.Context, t *Trust) (ok bool) {
	var version int64
	s.each(ctx, trust.RootPrefix, func(key string) error {
		if key != trust.RootKey(version+1) {
			return fmt.Errorf("is not the name of root version %d, which is next", version+1)
		}
		version++
		return nil
	})
	err := s.loadRoots(version)
	if err == nil {
		t.LedgerKeys, err = listedKeys(s.rootChain, t.LedgerKeys)
	}
	s.report.note(trust.RootPrefix, err)
	return err == nil
}

// adopt lists the ledger's faults first, since they may explain the others.
func (s *store) adopt(log ledger.Report) {
	r := s.report
	r.Leaves, r.FaultCount = log.Leaves, r.FaultCount+log.TotalFaults
	r.Faults = slices.Concat(log.Faults, r.Faults)
	r.Faults = r.Faults[:min(len(r.Faults), ledger.MaxFaults)]
}

// each checks every key under prefix. Of these objects only heads may be replaced.
func (s *store) each(ctx context.Context, prefix string, check func(key string) error) {
	for listed, err := range s.objects.List(ctx, prefix) {
		if err != nil {
			s.stop(fmt.Errorf("listing %s: %w", prefix, err))
			return
		}
		if listed.Rewrites > 0 && prefix != headPrefix {
			s.report.note(listed.Key, fmt.Errorf("is write-once, but has %d later versions or delete markers", listed.Rewrites))
		}
		s.report.note(listed.Key, check(listed.Key))
	}
}

// checkChain rechecks the admissions that no record has named.
func (s *store) checkChain(id string, newest int64) error {
	key := admissionKey(id, newest)
	data, err := s.source(key)
	if err != nil {
		return err
	}
	label, err := document.ReadLabel(data)
	if err != nil || label.ID() != id {
		return faultf(key, "is not an admission of the deployment that it is filed under")
	}
	s.checkLogged(label.Deployment, newest)
	_, err = s.admission(label.Deployment, newest)
	return err
}
