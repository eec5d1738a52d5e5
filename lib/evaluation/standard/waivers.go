package standard

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// traceControl is what a waiver names to excuse one production failure, and no control.
const traceControl = "PROD-TRACE"

// The file may also hold other standards' waivers, with members of their own.
type waiverFile[T any] struct {
	document.Open
	Waivers []T `json:"waivers,omitzero"`
}

type waiver struct {
	document.Open
	Control string `json:"control"`
	ID      string `json:"id,omitzero"`
	Owner   string `json:"owner,omitzero"`
	Reason  string `json:"reason,omitzero"`
	Granted string `json:"granted,omitzero"`
	Expires string `json:"expires,omitzero"` // the last day on which it holds

	// Limits make it a deviation: other bounds, by figure, to which the control is still held.
	Limits map[string]float64 `json:"limits,omitzero"`

	expires time.Time
	fault   error
}

var ownControl = document.Pattern(`^(AIEV|PROD)-`)

// waivers returns those for this standard, each with its fault if it has one.
func (r *repo) waivers() ([]*waiver, error) {
	return once(r, "judged waivers", func() (own []*waiver, err error) {
		file, err := decodeOne[waiverFile[waiver]](r, "waivers")
		if errors.Is(err, errMissing) || errors.Is(err, document.ErrEmptyYAML) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var written waiverFile[map[string]jsontext.Value]
		name, err := r.findOne("waivers")
		if err := document.First(err, r.decode(name, &written)); err != nil {
			return nil, err
		}
		for i, w := range file.Waivers {
			if ownControl().MatchString(w.Control) || slices.Contains(evaluation.ControlIDs, w.Control) {
				w.fault = document.First(w.check(r.today), checkStrayLimits(written.Waivers[i]))
				own = append(own, &w)
			}
		}
		return own, nil
	})
}

func (w *waiver) check(today time.Time) error {
	granted, err := parseDate("granted", w.Granted)
	if err == nil {
		w.expires, err = parseDate("expires", w.Expires)
	}
	switch {
	case w.Control == evaluation.Declaration || w.Control == "WAIVERS":
		return errors.New("that control cannot be waived")
	case w.Control != traceControl && !slices.Contains(evaluation.ControlIDs, w.Control):
		return errors.New("there is no such control")
	case w.ID == "" || !results.Answered(w.Owner) || !results.Answered(w.Reason):
		return errors.New("it needs an id, an owner and a reason, and a placeholder such as TODO is none")
	case err != nil:
		return err
	case len(w.ID) > document.MaxIdentifierBytes:
		return fmt.Errorf("its id is longer than %d bytes", document.MaxIdentifierBytes)
	case granted.After(today.Add(day)):
		return fmt.Errorf("it is granted on %s, in the future", w.Granted)
	case today.After(w.expires):
		return fmt.Errorf("it expired on %s; renew it or remove it", w.Expires)
	case !yearly.holds(count(int64(w.expires.Sub(granted) / day))):
		return fmt.Errorf("its term is too long, want %s days", yearly)
	default:
		return nil
	}
}

// A fraction, or an object that holds a number.
var likeLimit = document.Pattern(`^-?\d+\.\d+$|^\{(?s:.*)"\s*:\s*-?\d`)

// checkStrayLimits refuses limits under another name, or at the wrong indent. To
// ignore them would turn a deviation into a waiver of the whole control.
func checkStrayLimits(members map[string]jsontext.Value) error {
	known := document.ShapeOf(reflect.TypeFor[waiver]())
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if known.Member(name) == nil && (strings.EqualFold(name, "limit") || likeLimit().Match(members[name])) {
			return fmt.Errorf("its member %s looks like a limit; write limits: {FIGURE: BOUND}, or put a note in quotes", document.Quote(name))
		}
	}
	return nil
}

func (w *waiver) covers(p problem) bool {
	if w.Limits == nil {
		return true
	}
	bound, ok := w.Limits[p.name]
	return ok && p.value != nil && p.limit.moved(results.Exact(bound)).holds(p.value)
}

// waive turns a miss into WAIVED, never into PASS. A file that could not be read stays an error.
func (r *repo) waive(f *finding) {
	if f.broken || len(f.problems) == 0 {
		return
	}
	waivers, _ := r.waivers() // WAIVERS reports the error
	for _, w := range waivers {
		if w.Control == f.ID && w.fault == nil && !slices.ContainsFunc(f.problems, func(p problem) bool { return !w.covers(p) }) {
			f.Status, f.notes = evaluation.Waived, []string{fmt.Sprintf("waived by %s until %s", w.ID, w.Expires)}
			f.lapses(evaluation.Waiver, w.expires)
			return
		}
	}
}

// deviation returns the limit to which a waiver holds a figure instead of the standard's.
func (r *repo) deviation(name string, standard limit) limit {
	waivers, _ := r.waivers() // WAIVERS reports the error
	for _, w := range waivers {
		if bound, ok := w.Limits[name]; ok && w.fault == nil {
			return standard.moved(results.Exact(bound))
		}
	}
	return standard
}

func (r *repo) traceWaiver(id string) *waiver {
	waivers, _ := r.waivers() // WAIVERS reports the error
	for _, w := range waivers {
		if w.Control == traceControl && w.ID == id && w.fault == nil {
			return w
		}
	}
	return nil
}

func checkWaivers(r *repo, f *finding) error {
	waivers, err := r.waivers()
	for _, w := range waivers {
		if w.fault != nil {
			f.failf("waiver %s of %s: %v", document.Quote(w.ID), w.Control, w.fault)
		}
	}
	if err == nil && len(f.problems) == 0 {
		f.notef("%d in force", len(waivers))
	}
	return err
}
