package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// noteRemarks records what the collector said with its replies, one for each challenge.
func (r *run) noteRemarks(ctx context.Context, all []readback.Remarks) {
	var sum readback.Remarks
	c, silent := &record.Collector{Format: max(all[0].Format, readback.FirstFormat), AddressesChecked: true}, slices.Clone(all[0].Silent)
	for _, remarks := range all {
		c.Format = min(c.Format, max(remarks.Format, readback.FirstFormat))
		c.AddressesChecked = c.AddressesChecked && remarks.Silent != nil
		if remarks.GateFormat > 0 {
			sum.NoteGateFormat(remarks.GateFormat)
		}
		for what, when := range remarks.Expires {
			sum.NoteExpiry(what, when)
		}
		// An address that answered any one challenge has had its token judged.
		silent = slices.DeleteFunc(silent, func(address string) bool { return !slices.Contains(remarks.Silent, address) })
	}
	c.GateFormat, r.record.Run.Collector = sum.GateFormat, c
	if level, _ := r.state.Policy.Format(); level > readback.FirstFormat {
		c.PolicyFormat = level
	}
	maps.Copy(r.record.Run.Expires, sum.Expires)
	if len(silent) == 0 {
		return
	}

	before, err := r.silentBefore(ctx)
	r.silenceUnknown = err
	for _, address := range silent {
		c.Silent = append(c.Silent, record.Silence{Address: address, Since: cmp.Or(before[address], document.TimeOf(r.asked))})
	}
	slices.SortStableFunc(c.Silent, func(a, b record.Silence) int { return a.Since.Instant().Compare(b.Since.Instant()) })
}

// silentBefore returns since when each address had been silent, by the last run that
// could tell. A run that got no reply does not start the count again.
func (r *run) silentBefore(ctx context.Context) (map[string]document.Time, error) {
	const mostRead = 20
	since, read := map[string]document.Time{}, 0
	for leaf, err := range r.earlierRuns(ctx) {
		if err != nil {
			return nil, err
		}
		last, err := r.ReadRecord(ctx, leaf.RecordSHA256)
		if err != nil {
			return nil, err
		}
		if last.Run != nil && last.Run.Collector != nil {
			for _, s := range last.Run.Silent() {
				since[s.Address] = s.Since
			}
			break
		}
		if read++; read == mostRead {
			break
		}
	}
	return since, nil
}

// unaccounted judges the silent addresses, once every listed gate has answered. A
// gate that is starting or stopping is silent for a moment. One that stays so may be
// a gate that the inventory omits, whose sidecar hangs while its engine still allows.
func (r *run) unaccounted() (verdict, bool) {
	silent := r.record.Run.Silent()
	switch {
	case len(silent) == 0:
		return verdict{}, false
	case r.silenceUnknown != nil:
		return errorOf(ReasonLedger, fmt.Errorf("reading how long %s has been silent: %w", silent[0].Address, r.silenceUnknown)), true
	}
	lasted := r.asked.Sub(silent[0].Since.Instant())
	return verdict{readback.Insufficient, ReasonUnaccounted, record.SilenceWarning(silent)}, lasted >= r.state.Policy.Schedule.SettleFor()
}
