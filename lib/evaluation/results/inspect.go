package results

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// inspectLog gathers a log of Inspect AI. Its status is "success" even where samples
// failed or were left out, so the samples are counted against the dataset.
type inspectLog struct {
	*File
	run    *namedRun
	status string
	task   struct {
		Dataset struct {
			Samples uint32 `json:"samples"`
		} `json:"dataset"`
		Config struct {
			Epochs uint16 `json:"epochs"`
		} `json:"config"`
	}
	totals struct {
		Samples uint32 `json:"total_samples"`
	}
	finished int64
}

type inspectSample struct {
	id, input, fault, invalidation jsontext.Value
	scores                         map[string]struct {
		Value jsontext.Value `json:"value"`
	}
}

func (f *File) newInspectLog() *inspectLog { return &inspectLog{File: f, run: newNamedRun()} }

func (l *inspectLog) header() members {
	return members{"status": into(&l.status), "eval": into(&l.task), "results": into(&l.totals)}
}

func (f *File) readInspect(text io.Reader) error {
	l := f.newInspectLog()
	log := l.header()
	log["samples"] = func(dec *jsontext.Decoder) error {
		if dec.PeekKind() == 'n' {
			return explain(dec.SkipValue())
		}
		return eachItem(l.readSample)(dec)
	}
	if err := readWhole(text, log.read); err != nil {
		return err
	}
	return l.finish()
}

// readSample passes over the transcript, which is nearly all of a sample.
func (l *inspectLog) readSample(dec *jsontext.Decoder) error {
	var s inspectSample
	err := members{
		"id": into(&s.id), "input": into(&s.input), "error": into(&s.fault), "invalidation": into(&s.invalidation), "scores": into(&s.scores),
	}.read(dec)
	if err != nil {
		return err
	}
	id := Scalar(s.id)
	if id == "" {
		return errors.New("id: is missing")
	}
	q, err := l.run.query(document.Digest([]byte(id)), id, lastQuestion(s.input))
	if err != nil {
		return err
	} else if Scalar(s.fault) != "" || Scalar(s.invalidation) != "" {
		q.faulted = true
		return nil
	}
	q.finished, l.finished = q.finished+1, l.finished+1
	return l.addScores(q, &s)
}

// addScores names a score for its scorer, or for its key where the scorer gives several.
func (l *inspectLog) addScores(q *triedQuery, s *inspectSample) error {
	taken := map[string]bool{}
	for _, scorer := range slices.Sorted(maps.Keys(s.scores)) {
		var values record
		if whole := s.scores[scorer].Value; whole.Kind() != '{' || json.Unmarshal(whole, &values, lenient) != nil {
			values = record{scorer: whole}
		}
		for _, title := range slices.Sorted(maps.Keys(values)) {
			name, standard := scoreName(title)
			if taken[name] && standard {
				return document.Invalid("scores", "two scorers give %s; rename one", name)
			} else if taken[name] {
				name, _ = scoreName(scorer + " " + title)
			}
			taken[name] = true
			if grade := Scalar(values[title]); grades[grade] != "" && name != Refused {
				// Inspect AI has no thresholds, so a grade decides only whether its query passed.
				entry(&q.verdicts, Check{Title: name, Score: name}).Add(Truth(grade == "C"))
			}
			value, doubt := inspectScore(name, values[title])
			if err := l.run.add(q, name, value, doubt); err != nil {
				return err
			}
		}
	}
	return nil
}

// grades are correct, partly correct, incorrect and no answer, with the values that Inspect AI gives them.
var grades = map[string]string{"C": "1", "P": "0.5", "I": "0", "N": "0"}

func inspectScore(name string, written jsontext.Value) (value *big.Rat, doubt string) {
	text := Scalar(written)
	switch lower := strings.ToLower(text); {
	case lower == "yes" || lower == "true" || lower == "no" || lower == "false":
		return Truth(lower == "yes" || lower == "true"), ""
	case grades[text] == "":
		return fraction(name, written)
	case name == Refused || name == Hallucination && text == "N":
		return nil, "it is a grade, which does not say what happened; give true or false"
	case name == Hallucination: // a correct answer has none
		return Truth(text != "C"), ""
	default:
		return fraction(name, []byte(grades[text]))
	}
}

// lastQuestion is a sample's input, or the text of its last message from the user.
func lastQuestion(input jsontext.Value) (question string) {
	var messages []struct {
		Role    string         `json:"role"`
		Content jsontext.Value `json:"content"`
	}
	if json.Unmarshal(input, &messages, lenient) != nil {
		return Scalar(input)
	}
	for _, m := range messages {
		if m.Role != "user" {
			continue
		}
		var parts []struct {
			Text string `json:"text"`
		}
		if question = Scalar(m.Content); json.Unmarshal(m.Content, &parts, lenient) == nil {
			texts := make([]string, len(parts))
			for i, part := range parts {
				texts[i] = part.Text
			}
			question = strings.Join(texts, " ")
		}
	}
	return question
}

func (l *inspectLog) finish() error {
	status := document.Quote(cmp.Or(l.status, "started"))
	present, epochs := int64(len(l.run.queries)), max(int64(l.task.Config.Epochs), 1)
	switch {
	case present == 0:
		return document.Invalid("", "is a log of Inspect AI with no samples, and the status %s; run it to its end, without --no-log-samples", status)
	case l.finished == 0:
		return document.Invalid("", "is a log of Inspect AI in which no sample was completed; its status is %s", status)
	case len(l.run.names) == 0:
		return errors.New("is a log of Inspect AI with no scores; give the task a scorer, or run inspect score on it")
	}
	asked := max(int64(l.task.Dataset.Samples), int64(l.totals.Samples)/epochs, present)
	if l.finished < asked*epochs || l.status != "success" {
		l.notef("%d of %d samples were completed, and the status is %s.", l.finished, asked*epochs, status)
	}
	if epochs > 1 {
		l.notef("Each query has the mean of its %d epochs.", epochs)
	}
	return l.addNamed(l.run, epochs, asked-present)
}
