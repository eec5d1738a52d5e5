package results

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func FuzzRead(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f.Add([]byte(files[name][0]))
	}
	f.Add([]byte("question,faithfulness,answer_relevancy\na,1.0000001,-1.0000001\n"))
	f.Add([]byte("emissions,duration,gpu_count\n-0.0000001,1e12,-1e-7\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data))
		dripped, drippedErr := Read(iotest.OneByteReader(bytes.NewReader(data)))
		documenttest.WantEqual(t, "refused when it comes a byte at a time", drippedErr != nil, err != nil)
		if err != nil {
			documenttest.WantFitForEvidence(t, err)
			return
		}
		printed, err := document.Canonical(file) // which has no way to write NaN
		documenttest.WantError(t, err, "")
		again, _ := document.Canonical(dripped)
		documenttest.WantEqual(t, "read a byte at a time", string(again), string(printed))
		for name, m := range file.Metrics {
			wantInRange(t, name, m)
			wantSumOfRows(t, file, name)
		}
		for _, parts := range [][]*Metric{
			slices.Collect(maps.Values(file.Attacks)), slices.Collect(maps.Values(file.Probes)), slices.Collect(maps.Values(file.Tests)),
		} {
			var whole Metric
			for _, m := range parts {
				wantInRange(t, PassRate, m)
				whole.Merge(m)
			}
			if len(parts) > 0 && (file.RedTeam == nil || len(file.RedTeam.Targets) == 1) {
				documenttest.WantEqual(t, "the pass rate of the parts", figures(&whole), figures(file.Metrics[PassRate]))
			}
		}
	})
}

func figures(m *Metric) string { return fmt.Sprint(m.Sum.RatString(), m.Count, m.Unscored) }

func wantInRange(t *testing.T, name string, m *Metric) {
	t.Helper()
	low := new(big.Rat)
	if name == AnswerRelevancy {
		low.SetInt64(-1)
	}
	value := m.Value()
	if m.Count < 0 || m.Unscored < 0 || value != nil && (value.Cmp(low) < 0 || !m.total && value.Cmp(Truth(true)) > 0) {
		t.Errorf("%s is out of range: sum, scored and unscored are %s", name, figures(m))
	}
}

func wantSumOfRows(t *testing.T, file *File, name string) {
	t.Helper()
	if len(file.Rows) == 0 || (file.Format == DeepEval || file.Format == Promptfoo) && name == PassRate {
		return
	}
	var sum Metric
	for _, row := range file.Rows {
		sum.Add(row.Scores[name])
	}
	if file.Format == Promptfoo || file.Format == Inspect { // what never ran has no row
		sum.Unscored = max(sum.Unscored, file.Metrics[name].Unscored)
	}
	documenttest.WantEqual(t, name+" from its rows", figures(file.Metrics[name]), figures(&sum))
}

// answer is one row of a run. A score of -1 is none; the rest are thousandths.
type answer struct {
	Question string
	Score    int
}

// layouts write a run as each tool would: the start, a row, what joins rows, and the end.
var layouts = map[string][4]string{
	"CSV":         {"user_input,faithfulness\n", "%[2]s,%[3]s", "\n", "\n"},
	"CSV, Excel":  {"\ufeffRun\r\nUser Input;Faithfulness\r\n", "%[2]s;%[4]s", "\r\n", "\r\n"},
	"RAGAS list":  {"[", `{"user_input":%[1]s,"faithfulness":%[3]s}`, ",", "]"},
	"RAGAS lines": {"", `{"user_input":%[1]s,"faithfulness":%[3]s}`, "\n", ""},
	"rows":        {"", `{"query":%[1]s,"scores":{"faithfulness":%[3]s}}`, "\n", ""},
	"DeepEval":    {`{"testCases":[`, `{"input":%[1]s,"metricsData":[{"name":"Faithfulness","score":%[3]s}]}`, ",", "]}"},
}

func TestEveryLayoutOfARunGivesItsMean(t *testing.T) {
	runs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) answer {
		return answer{"q" + rapid.StringMatching(`([ -~é😀\n]|NaN|\\|"){0,12}`).Draw(t, "question"), rapid.IntRange(-1, 1000).Draw(t, "score")}
	}), 1, 20)
	for seed := range 100 {
		run, want := runs.Example(seed), &Metric{}
		for _, a := range run {
			if a.Score < 0 {
				want.Unscored++
				continue
			}
			want.Count++
			want.Sum.Add(&want.Sum, big.NewRat(int64(a.Score), 1000))
		}
		for name, layout := range layouts {
			text := layOut(layout, run)
			file, err := Read(strings.NewReader(text))
			if err != nil || figures(file.Metrics[Faithfulness]) != figures(want) || file.Rows[0].Question != QuestionDigest(run[0].Question) {
				t.Fatalf("seed %d, %s: got %+v, %v from %q", seed, name, file, err, text)
			}
			// One JSON value that was cut short must not pass for a shorter run.
			if cut := text[:seed*len(text)/100]; layout[2] == "," && utf8.ValidString(cut) {
				if _, err := Read(strings.NewReader(cut)); err == nil {
					t.Fatalf("seed %d, %s: read %q", seed, name, cut)
				}
			}
		}
	}
}

func layOut(layout [4]string, run []answer) string {
	rows := make([]string, len(run))
	for i, a := range run {
		score := "NaN"
		if a.Score >= 0 {
			score = fmt.Sprintf("%d.%03d", a.Score/1000, a.Score%1000)
		}
		quoted, _ := document.Canonical(a.Question)
		rows[i] = fmt.Sprintf(layout[1], quoted, `"`+strings.ReplaceAll(a.Question, `"`, `""`)+`"`, score, strings.Replace(score, ".", ",", 1))
	}
	return layout[0] + strings.Join(rows, layout[2]) + layout[3]
}
