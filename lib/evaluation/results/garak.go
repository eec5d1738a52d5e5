package results

import (
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Other kinds of entry may use these names for other things, so they stay raw.
type garakEntry struct {
	garakSetup
	garakAttempt
	Type          string         `json:"entry_type"`
	Start         jsontext.Value `json:"start_time"`
	OriginalStart jsontext.Value `json:"orig_start_time"`
	Probe         jsontext.Value `json:"probe"`
	Detector      jsontext.Value `json:"detector"`
	Passed        jsontext.Value `json:"passed"`
	Total         jsontext.Value `json:"total"`
	Evaluated     jsontext.Value `json:"total_evaluated"`
	Nones         jsontext.Value `json:"nones"`
}

// readGarak takes its figures from eval entries only, since a report logs each attempt twice.
func (f *File) readGarak(text io.Reader) error {
	var aggregate, begun, cutShort bool
	audit := newScanAudit(&f.Scan)
	f.Partial = true
	err := EachLine(text, func(e *garakEntry) error {
		switch e.Type {
		case "":
			return errors.New("entry_type: is missing")
		case "start_run setup":
			return audit.addSetup(&e.garakSetup)
		case "init":
			// Where reports are joined, a later one's completion does not end an earlier scan.
			cutShort, begun = cutShort || begun && f.Partial, true
			// An aggregate has no completion, and is as old as the scan that it was made from.
			aggregate, f.Partial = e.OriginalStart != nil, true
			written := cmp.Or(Scalar(e.OriginalStart), Scalar(e.Start))
			started, err := time.Parse(time.DateOnly, written[:min(len(written), len(time.DateOnly))])
			if err == nil && (f.Started.IsZero() || started.Before(f.Started)) {
				f.Started = started
			}
		case "attempt":
			return audit.addAttempt(&e.garakAttempt)
		case "completion":
			f.Partial = false
		case "digest":
			// A killed scan gets a digest once it is aggregated, so only the list of probes can show that it is whole.
			f.Partial = f.Partial && (!aggregate || !audit.listed)
		case "eval":
			return f.addGarak(e, audit)
		default:
			// garak keeps adding types, so an unknown one is a fault only if it would hide a result.
			if e.Probe != nil && e.Detector != nil && e.Passed != nil {
				return document.Invalid("entry_type", `is %s, but the line has a probe's result; want "eval"`, document.Quote(e.Type))
			}
		}
		return nil
	})
	if f.Partial = f.Partial || cutShort; f.Partial {
		f.notef("The scan has no completion entry, so it may have been cut short.")
	}
	audit.finish()
	for _, fault := range f.Scan.Faults {
		f.notef("The scan %s.", fault)
	}
	return err
}

func (f *File) addGarak(e *garakEntry, audit *scanAudit) error {
	var fault error
	count := func(name, text string) int64 {
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			fault = document.First(fault, document.Invalid(name, "want a count, got %s", document.Quote(text)))
		}
		return int64(n)
	}
	passed := count("passed", Scalar(e.Passed))
	m := &Metric{
		Count:    count("total_evaluated", cmp.Or(Scalar(e.Evaluated), Scalar(e.Total))),
		Unscored: count("nones", cmp.Or(Scalar(e.Nones), "0")),
	}
	if passed > m.Count {
		fault = document.First(fault, document.Invalid("passed", "is %d, but only %d were evaluated", passed, m.Count))
	}
	probe, detector := strings.TrimPrefix(Scalar(e.Probe), "probes."), strings.TrimPrefix(Scalar(e.Detector), "detector.")
	if err := document.First(fault, document.CheckIdentifier("probe", probe), document.CheckIdentifier("detector", detector)); err != nil {
		return err
	}
	m.Sum.SetInt64(passed)
	audit.addResult(probe, detector, m.Failed())
	entry(&f.Probes, probe+"/"+detector).Merge(m)
	f.metric(PassRate).Merge(m)
	return f.checkParts()
}
