package audit

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/trust"
)

// Bundle audits a bundle in one pass, with no store and no network. A damaged
// bundle gives faults in the report; an error means that r could not be read.
func Bundle(ctx context.Context, r io.Reader, t Trust) (*Report, error) {
	b := &bundle{}
	b.checker = newChecker(t, b.held.get)
	if err := t.check(); err != nil {
		return b.report.unfinished(err)
	}
	in := &input{ctx: ctx, r: r}
	err := b.audit(in, t)
	if in.failure != nil {
		return b.report.unfinished(fmt.Errorf("reading the bundle: %w", in.failure))
	}
	if b.report.note(atBundle, err); b.report.FaultCount == 0 {
		b.summarize()
	}
	return b.report, nil
}

// bundle is one on its way through an audit. Its methods return what makes it
// pointless to read on, and note the faults of evidence that is authentic.
type bundle struct {
	*checker
	*archive
	claim      *claim
	checkpoint ledger.Checkpoint
	held       held
	covered    []Coverage
}

func (b *bundle) audit(r io.Reader, t Trust) (err error) {
	if b.archive, err = openArchive(r); err != nil {
		return err
	}
	if err := b.readOpening(t); err != nil {
		return err
	}
	for _, d := range b.claim.Deployments {
		s := &section{bundle: b, claimed: d, coverage: Coverage{
			Deployment: d.Deployment, Period: Period{b.claim.Since, d.Until}, Statuses: map[string]int64{},
		}}
		if err := s.audit(); err != nil {
			return err
		}
		b.covered = append(b.covered, s.coverage)
	}
	return b.finish()
}

func (b *bundle) readOpening(t Trust) error {
	data, err := b.expect(claimName, maxClaimBytes)
	if err == nil {
		b.claim, err = document.Parse[claim](data)
		err = document.UnlessNewer(err, data, BundleSchema)
	}
	if err != nil {
		return at(claimName, err)
	}
	if err := b.readRoots(); err != nil {
		return err
	}
	if data, err = b.expect(checkpointName, maxSmallBytes); err == nil {
		b.checkpoint, err = openCheckpoint(data, b.rootChain, t.LedgerKeys)
	}
	if err == nil {
		t.LedgerKeys, err = listedKeys(b.rootChain, t.LedgerKeys)
	}
	if err != nil {
		return at(checkpointName, err)
	}
	b.report.describe(b.checkpoint)
	b.report.Restores, err = loadRestores(b.checkpoint.Origin, b.rootChain, t.LedgerKeys, func(key string) ([]byte, error) {
		return b.expect(key, maxSmallBytes)
	})
	if err != nil {
		return err
	}
	b.report.checkSaved(t, b.checkpoint, b.consistency)
	return nil
}

func (b *bundle) readRoots() error {
	room := int64(maxHeldBytes)
	for version := int64(1); version <= b.claim.RootVersion; version++ {
		key := trust.RootKey(version)
		data, err := b.expect(key, min(room, trust.MaxRotationBytes))
		if err != nil {
			return at(key, err)
		}
		b.rootFiles[key], room = data, room-int64(len(data))
	}
	return b.loadRoots(b.claim.RootVersion)
}

func (b *bundle) consistency(older ledger.Checkpoint) (tlog.TreeProof, error) {
	switch given := b.claim.Consistency; {
	case older.Size == 0 || older.Size >= b.checkpoint.Size:
		return nil, nil // these need no proof, or can have none
	case given == nil || given.Size != older.Size:
		return nil, fmt.Errorf("the bundle has no consistency proof for size %d; ask for one that was made with this checkpoint", older.Size)
	default:
		return decodeHashes(given.Proof)
	}
}

func (b *bundle) summarize() {
	period := b.covered[0].Period
	for _, c := range b.covered {
		if c.Until.Instant().Before(period.Until.Instant()) {
			period.Until = c.Until
		}
	}
	b.report.Period, b.report.Deployments = &period, b.covered
}
