package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
)

func isCodeCarbonHeader(header []string) bool {
	return slices.Contains(header, "emissions") && slices.Contains(header, "duration")
}

// A live file gains a row every few seconds, and a reading is small.
const maxReadings = 1_000_000

// reading is one row of CodeCarbon. A figure that the row lacks is negative.
type reading struct {
	kilograms, seconds, gpus float64
	at                       int64 // in Unix time, or 0 where the row has no time that can be read
}

// tracked is one file's rows for one run_id. A row with no run_id is a run of its own.
type tracked struct {
	totals []reading // each holds the run so far
	tasks  []reading // each holds only its own task
}

func (f *File) readCodeCarbon(t *table, text io.Reader) error {
	f.runs = map[string]*tracked{}
	rows := 0
	err := t.each(text, func(cells map[string]string) error {
		if when, ok := cells["timestamp"]; ok && !strings.ContainsAny(when, "0123456789") {
			return errors.New("has no timestamp; remove any row of totals")
		} else if rows++; rows > maxReadings {
			return fmt.Errorf("is past the limit of %d rows", maxReadings)
		}
		r, err := readingOf(cells, t.decimal)
		id := strings.TrimSpace(cells["run_id"])
		if f.runs[id] == nil {
			f.runs[strings.Clone(id)] = &tracked{}
		}
		if run := f.runs[id]; id == "" || strings.TrimSpace(cells["task_name"]) != "" {
			run.tasks = append(run.tasks, r)
		} else {
			run.totals = append(run.totals, r)
		}
		return err
	})
	if err != nil || rows == 0 {
		return err
	}
	total := SumFootprint(f)
	f.Metrics[CO2e], f.Metrics[GPUHours] = &total.Kilograms, &total.Hours
	if total.Doubt != "" {
		f.notef("The GPU-hours may be too low: %s.", total.Doubt)
	}
	return nil
}

func readingOf(cells map[string]string, decimal func(string) string) (r reading, err error) {
	for _, column := range []struct {
		name string
		into *float64
	}{{"emissions", &r.kilograms}, {"duration", &r.seconds}, {"gpu_count", &r.gpus}} {
		value, err := number(column.name, decimal(cells[column.name]), 0, 1e12)
		if err != nil {
			return r, err
		} else if *column.into = -1; value != nil {
			*column.into, _ = value.Float64()
		}
	}
	written := strings.Replace(strings.TrimSpace(cells["timestamp"]), "T", " ", 1)
	if at, err := time.Parse(time.DateTime, written[:min(len(written), len(time.DateTime))]); err == nil {
		r.at = at.Unix()
	}
	return r, nil
}

// Footprint is the total of some CodeCarbon files. The counts are of rows.
type Footprint struct {
	Kilograms, Hours Metric
	Doubt            string // why the hours may be too low
}

// SumFootprint counts each run once, though its rows may be spread over the main
// file, that file's backups, a live file and a file of tasks.
func SumFootprint(files ...*File) *Footprint {
	total := &Footprint{Kilograms: Metric{total: true}, Hours: Metric{total: true}}
	runs := map[string][]*tracked{}
	for _, f := range files {
		for id, run := range f.runs {
			total.count(run.totals)
			total.count(run.tasks)
			if id == "" {
				total.add(sumReadings(run.tasks))
			} else {
				runs[id] = append(runs[id], run)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(runs)) {
		parts := runs[id]
		var totals []reading
		for _, part := range parts {
			totals = append(totals, part.totals...)
		}
		// The totals and the tasks measure the same work, so the greater stands for the run.
		kilograms, hours := sumReadings(total.stretches(totals))
		for _, part := range parts {
			taskKilograms, taskHours := sumReadings(part.tasks)
			// Each task resets the tracker's clock, so time that was spent before a task may be in no row.
			if hours.Cmp(taskHours) < 0 && kilograms.Cmp(new(big.Rat).Mul(taskKilograms, big.NewRat(21, 20))) > 0 {
				total.Doubt = "over 5% of a run's emissions fall outside its tasks, and CodeCarbon does not keep that time; put all of the work in tasks"
			}
			kilograms, hours = greater(kilograms, taskKilograms), greater(hours, taskHours)
		}
		total.add(kilograms, hours)
	}
	return total
}

func (t *Footprint) count(readings []reading) {
	tally := func(m *Metric, figure float64) {
		if figure < 0 {
			m.Unscored++
		} else {
			m.Count++
		}
	}
	for _, r := range readings {
		tally(&t.Kilograms, r.kilograms)
		tally(&t.Hours, r.seconds)
	}
}

func (t *Footprint) add(kilograms, hours *big.Rat) {
	t.Kilograms.Sum.Add(&t.Kilograms.Sum, kilograms)
	t.Hours.Sum.Add(&t.Hours.Sum, hours)
}

func sumReadings(readings []reading) (kilograms, hours *big.Rat) {
	kilograms, hours = new(big.Rat), new(big.Rat)
	for _, r := range readings {
		kilograms.Add(kilograms, Exact(max(r.kilograms, 0)))
		hours.Add(hours, new(big.Rat).Mul(Exact(max(r.seconds, 0)), Exact(max(r.gpus, 0))))
	}
	return kilograms, hours.Quo(hours, big.NewRat(3600, 1))
}

func greater(a, b *big.Rat) *big.Rat { return slices.MaxFunc([]*big.Rat{a, b}, (*big.Rat).Cmp) }

// stretches turns a run's cumulative rows into readings that add up. When a tracker is
// started again its duration returns to zero, but its emissions go on growing.
func (t *Footprint) stretches(totals []reading) (parts []reading) {
	// Emissions order the rows best, since the timestamps are in local time.
	weighed := !slices.ContainsFunc(totals, func(r reading) bool { return r.kilograms < 0 })
	slices.SortFunc(totals, func(a, b reading) int {
		if weighed && a.kilograms != b.kilograms {
			return cmp.Compare(a.kilograms, b.kilograms)
		}
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.seconds, b.seconds))
	})
	var peak float64
	for _, r := range totals {
		peak, r.kilograms = max(peak, r.kilograms), 0
		switch last := len(parts) - 1; {
		case r.seconds < 0:
		case last < 0 || restarted(parts[last], r):
			parts = append(parts, r)
		default:
			if r.gpus > 0 && r.seconds > parts[last].seconds && (r.at == 0 || parts[last].at == 0) {
				t.Doubt = "a run has several rows, and without timestamps such as 2027-01-31T14:00:00 a restart of its tracker cannot be seen"
			}
			parts[last] = r
		}
	}
	return append(parts, reading{kilograms: peak})
}

// restarted reports that a row's duration fell, or began only after the row before it was
// written. Timestamps are cut to whole seconds, so they may be off by one.
func restarted(before, after reading) bool {
	if after.seconds < before.seconds || before.at == 0 || after.at == 0 {
		return after.seconds < before.seconds
	}
	unaccounted := float64(after.at-before.at) - (after.seconds - before.seconds)
	return unaccounted > max(before.seconds-1, 1)
}
