package service

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEveryTriggerIsAnsweredInTimeAndWithinTheBudget(t *testing.T) {
	const debounce = 5 * time.Second
	type message struct {
		at     time.Time
		faulty bool
	}
	// Each step is a pause of some tenths of a second. Some also bring an admission or a fault.
	steps := rapid.SliceOfN(rapid.IntRange(0, 400), 500, 500)
	for seed := range 50 {
		var p pending
		var sent []message
		start := time.Unix(1_800_000_000, 0)
		now, d, faults := start, demand{refill: maxRefill / time.Duration(1+seed%4)}, 0
		for i, step := range steps.Example(seed) {
			now = now.Add(time.Duration(step) * 100 * time.Millisecond)
			longest := d.refill
			if step%97 == 96 {
				d.admission, longest = d.admission+1, debounce
			}
			if d.faulty = step%89 == 88; d.faulty {
				faults++
			}
			if at, send := p.take(d, now, debounce); send {
				sent = append(sent, message{at, d.faulty})
			}
			if !slices.ContainsFunc(sent, func(m message) bool {
				return m.at.After(now) && !m.at.After(now.Add(longest)) && (m.faulty || !d.faulty)
			}) {
				t.Fatalf("seed %d: nothing answers trigger %d within %s", seed, i, longest)
			}
		}
		if most := burst + 1 + int(now.Sub(start)/d.refill) + int(d.admission) + faults; len(sent) > most {
			t.Errorf("seed %d: sent %d, want at most %d", seed, len(sent), most)
		}
	}
	if maxRefill >= lease {
		t.Error("a trigger whose send failed would come again while its own mark still stood")
	}
}
