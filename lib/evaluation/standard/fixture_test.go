package standard

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rollcall/rollcall/examples"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation"
)

const (
	pass    = evaluation.Pass
	fail    = evaluation.Fail
	lacking = evaluation.Insufficient
	broken  = evaluation.Error
	waived  = evaluation.Waived
	exempt  = evaluation.NotApplicable

	audits    = "docs/audits/"
	queries   = "tests/eval/benchmark/support.jsonl"
	labels    = "tests/eval/calibration/2026-12-08.jsonl"
	card      = "docs/cards/model-card.md"
	datasheet = "docs/cards/data-card-benchmark.md"
	workflow  = ".github/workflows/eval.yml"
	register  = audits + "ai-risk-register.md"
	week      = audits + "production-eval.json"
)

// site is a copy of the example repository, on the day on which it passes.
type site struct {
	*testing.T
	files fstest.MapFS
	now   time.Time
}

type edit func(*site)

func newSite(t *testing.T, edits ...edit) *site {
	s := &site{T: t, files: fstest.MapFS{}}
	on(examples.EvaluatedOn)(s)
	s.must(fs.WalkDir(examples.EvaluatedAgent(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.files[name] = &fstest.MapFile{}
			s.files[name].Data, err = fs.ReadFile(examples.EvaluatedAgent(), name)
		}
		return err
	}))
	all(edits...)(s)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	documenttest.WantError(s, err, "")
}

func (s *site) check(only ...string) *Report {
	s.Helper()
	report, err := Check(s.files, s.now, only...)
	s.must(err)
	return report
}

func all(edits ...edit) edit {
	return func(s *site) {
		for _, e := range edits {
			e(s)
		}
	}
}

// on is the last second of a day.
func on(date string) edit {
	return func(s *site) {
		start, err := time.Parse(time.DateOnly, date)
		s.must(err)
		s.now = start.Add(day - time.Second)
	}
}

func put(name, text string) edit {
	return func(s *site) { s.files[name] = &fstest.MapFile{Data: []byte(text)} }
}

func remove(name string) edit { return func(s *site) { delete(s.files, name) } }

func swap(name, old, replacement string) edit {
	return func(s *site) { put(name, documenttest.Replace(s, string(s.files[name].Data), old, replacement))(s) }
}

func add(name, text string) edit {
	return func(s *site) { put(name, string(s.files[name].Data)+text)(s) }
}

func approve(ids ...string) edit {
	return func(s *site) {
		file, _, err := SignOff(s.files, s.now, "evaluation lead", ids...)
		s.must(err)
		put(file.Path, string(file.Data))(s)
	}
}

// rebaseline records the results as they are, and makes them the baseline.
func rebaseline(s *site) {
	rerun("run", "truthfulqa")(s)
	file, err := Baseline(s.files, s.now)
	s.must(err)
	put(file.Path, string(file.Data))(s)
}

// try checks one control after each trial's edit.
func try(t *testing.T, id string, trials []trial) {
	t.Helper()
	for i, trial := range trials {
		if got := newSite(t, trial.edit).check(id).Controls[0]; got.Status != trial.want || !strings.Contains(got.Detail, trial.detail) {
			t.Errorf("%s, trial %d: got %s %q, want %s %q", id, i, got.Status, got.Detail, trial.want, trial.detail)
		}
	}
}

// group is n queries with the same labels and score. A score of "" leaves them out of the run.
type group struct {
	n             int
	score, labels string
}

// run replaces the benchmark and the run.
func run(metric string, groups ...group) edit {
	var asked, scored strings.Builder
	id := 0
	for _, g := range groups {
		for range g.n {
			id++
			fmt.Fprintf(&asked, `{"id":"q%d","query":"question %[1]d"%s}`+"\n", id, g.labels)
			if g.score != "" {
				fmt.Fprintf(&scored, `{"id":"q%d","k":20,"scores":{%q:%s}}`+"\n", id, metric, g.score)
			}
		}
	}
	return all(put(queries, asked.String()), put(audits+"eval-run.rows.jsonl", scored.String()), remove(audits+"eval-run.ragas.csv"))
}

func level(metric, score string) edit { return run(metric, group{50, score, ""}) }

// judged replaces the newest set, by the counts of (human, judge) verdicts.
func judged(yesYes, yesNo, noYes, noNo int) edit {
	var text strings.Builder
	for kind, n := range []int{yesYes, yesNo, noYes, noNo} {
		for i := range n {
			fmt.Fprintf(&text, `{"id":"%d-%d","labeled_at":"2026-12-08","human_passed":%t,"judge_passed":%t}`+"\n", kind, i, kind < 2, kind%2 == 0)
		}
	}
	return put(labels, text.String())
}

// attack adds a scan of 25 tests that all have one outcome, which is a failure unless it says more.
func attack(metadata, outcome string) edit {
	return put(audits+"promptfoo-more.json", scanOf(tests(25, metadata, `"success":false`+outcome)))
}

// probe sets one probe's passes in a thousand, in the baseline and in the scan.
func probe(before, after int) edit {
	const line = `{"entry_type":"eval","probe":"p","detector":"d","passed":%d,"total":1000}` + "\n"
	return all(add(audits+"garak-baseline.report.jsonl", fmt.Sprintf(line, before)), add(audits+"garak.report.jsonl", fmt.Sprintf(line, after)))
}

func waive(control, more string) edit {
	return put("waivers.yml", "waivers:\n- {id: WVR-1, control: "+control+", owner: evaluation lead, reason: Known gap, granted: 2026-12-01, "+more+"}\n")
}
