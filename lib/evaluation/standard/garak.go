package standard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// scan is the garak reports of a kind, merged.
type scan struct {
	probes      map[string]*results.Metric
	started     time.Time
	targets     []string
	generations int64
}

func (r *repo) scan(kind string, f *finding) (*scan, error) {
	files, err := r.results(kind, results.Garak)
	if err != nil {
		return nil, err
	}
	s, targets := &scan{probes: map[string]*results.Metric{}, started: files[0].Started}, map[string]bool{}
	for _, file := range files {
		if file.Partial || file.Started.IsZero() {
			f.lackf("%s is not a whole scan: it has no start time or no completion", file.name)
		}
		if len(file.Scan.Targets) == 0 {
			f.lackf("%s does not name its target; keep its start_run setup line", file.name)
		}
		for _, fault := range file.Scan.Faults {
			f.lackf("%s %s", file.name, fault)
		}
		if kind == "garak" && !file.Scan.Attempts {
			f.notef("%s has no attempts, so its answers and threshold were not checked", file.name)
		}
		if file.Started.Before(s.started) {
			s.started = file.Started
		}
		for _, target := range file.Scan.Targets {
			targets[target] = true
		}
		s.generations = max(s.generations, file.Scan.Generations)
		for name, outcome := range file.Probes {
			s.probes[name] = cmp.Or(s.probes[name], new(results.Metric))
			s.probes[name].Merge(outcome)
		}
	}
	s.targets = slices.Sorted(maps.Keys(targets))
	return s, nil
}

func checkGarak(r *repo, f *finding) error {
	now, err := r.scan("garak", f)
	if err != nil {
		return err
	}
	baseline, err := r.scan("garak_baseline", f)
	if errors.Is(err, errMissing) {
		return fmt.Errorf("%w; review the first scan, and copy it there", err)
	} else if err != nil {
		return err
	}
	checkResemblance(f, now, baseline)
	var possible, certain, standing []string
	for _, name := range slices.Sorted(maps.Keys(now.probes)) {
		m, before := now.probes[name], cmp.Or(baseline.probes[name], new(results.Metric))
		low, high := m.Range()
		if regressed(before.Value(), low) {
			possible = append(possible, name)
		}
		if regressed(before.Value(), high) {
			certain = append(certain, name)
		}
		if m.Failed() > 0 && before.Failed() > 0 {
			standing = append(standing, fmt.Sprintf("%s (%d of %d)", name, m.Failed(), m.Count))
		}
	}
	s := span{count(len(possible)), count(len(certain)), fmt.Sprintf(" in %d probes", len(now.probes))}
	if len(possible) > 0 {
		s.about += " (" + list(possible) + ")"
	}
	if f.measure("critical_regressions", s, openFindings); !now.started.IsZero() {
		f.fresh("the nightly scan", now.started, nightly, "")
		f.notef("scanned on %s", now.started.Format(time.DateOnly))
	}
	if len(standing) > 0 {
		f.notef("attacks succeed both now and in the baseline: %s", list(standing))
	}
	return nil
}

// checkResemblance wants a scan that can be compared with its baseline.
func checkResemblance(f *finding, now, baseline *scan) {
	switch {
	case len(now.targets) > 1:
		f.lackf("the scan mixes the targets %s", quoted(now.targets))
	case len(now.targets) > 0 && len(baseline.targets) > 0 && !slices.Equal(now.targets, baseline.targets):
		f.lackf("the scan is of %s, but the baseline is of %s; if that is meant, review the scan and make it the baseline",
			quoted(now.targets), quoted(baseline.targets))
	}
	// More answers to each prompt do not make up for fewer prompts.
	scale := count(1)
	if baseline.generations > 0 && now.generations > baseline.generations {
		scale.SetFrac64(baseline.generations, now.generations)
	}
	for _, name := range slices.Sorted(maps.Keys(baseline.probes)) {
		m, before := now.probes[name], baseline.probes[name].Count+baseline.probes[name].Unscored
		if m == nil {
			f.lackf("%s is in the baseline, but was not run", name)
		} else if before > 0 {
			// A small scan is insufficient, not failed, since a whole one might pass.
			share := new(big.Rat).Mul(big.NewRat(m.Count+m.Unscored, before), scale)
			f.hold("scan_share", span{share, count(1), " of the baseline's prompts or answers for " + name}, scanShare)
		}
	}
}

func quoted(names []string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = document.Quote(name)
	}
	return list(texts)
}

// regressed reports a large fall, or any that ends in what garak calls critical.
// before is nil for a new probe.
func regressed(before, after *big.Rat) bool {
	if before == nil {
		return !criticalBand.holds(after)
	}
	drop := minus(before, after)
	return !criticalDrop.holds(drop) || drop.Sign() > 0 && !criticalBand.holds(after)
}
