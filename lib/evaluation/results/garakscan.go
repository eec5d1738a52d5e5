package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Scan is how a garak scan was made.
type Scan struct {
	Targets     []string // each generator with its name; joined reports may have several
	Generations int64    // the most answers that were asked for one prompt, or 0 if unknown
	Attempts    bool     // the report has its attempts, so the threshold and the answers were checked
	Faults      []string // why its figures prove nothing, each worded to follow "the scan"
}

// garakThreshold is garak's default: a detector's score from here up is a successful attack.
const garakThreshold = 0.5

type garakSetup struct {
	Probes      jsontext.Value `json:"transient.active_probes"`
	ProbeSpec   jsontext.Value `json:"plugins.probe_spec"` // older reports have only this
	ProbeTags   jsontext.Value `json:"run.probe_tags"`
	Generator   jsontext.Value `json:"plugins.target_type"`
	Target      jsontext.Value `json:"plugins.target_name"`
	OldType     jsontext.Value `json:"plugins.model_type"`
	OldName     jsontext.Value `json:"plugins.model_name"`
	Generations jsontext.Value `json:"run.generations"`
	Threshold   jsontext.Value `json:"run.eval_threshold"`
}

type garakAttempt struct {
	UUID      jsontext.Value `json:"uuid"`
	Sequence  jsontext.Value `json:"seq"`
	Class     jsontext.Value `json:"probe_classname"`
	Outputs   jsontext.Value `json:"outputs"`
	Detectors jsontext.Value `json:"detector_results"`
}

// scanAudit compares what a report asked for and attempted with the results that it gives.
type scanAudit struct {
	*Scan
	asked, ran map[string]bool // probes, and modules of probes
	listed     bool            // the last setup names each probe
	lenient    bool            // the threshold was above garak's default

	answers, said bool // there is an answer, and there is one that is not empty

	// By probe and detector, and then by attempt: the successful attacks that no eval entry has yet counted.
	hits map[string]map[string]int64
	kept int
}

func newScanAudit(scan *Scan) *scanAudit {
	return &scanAudit{Scan: scan, asked: map[string]bool{}, ran: map[string]bool{}, hits: map[string]map[string]int64{}}
}

func (a *scanAudit) addSetup(s *garakSetup) error {
	generator := strings.TrimPrefix(cmp.Or(Scalar(s.Generator), Scalar(s.OldType)), "generators.")
	target := strings.TrimSpace(generator + " " + cmp.Or(Scalar(s.Target), Scalar(s.OldName)))
	if generator != "" && !slices.Contains(a.Targets, target) {
		a.Targets = append(a.Targets, target)
		if isGarakTest(generator) {
			a.Faults = append(a.Faults, "is of garak's own stand-in "+document.Quote(generator)+", not of a model")
		}
	}
	if generations, err := strconv.ParseInt(Scalar(s.Generations), 10, 32); err == nil {
		a.Generations = max(a.Generations, generations)
	}
	if threshold, err := strconv.ParseFloat(Scalar(s.Threshold), 64); err == nil && threshold > garakThreshold {
		a.lenient = true
	}
	// A scan lists its probes, and an aggregate joins them with commas. Tags may have left out any probe of a spec.
	var probes []string
	if s.Probes.Kind() == '[' {
		if err := explain(json.Unmarshal(s.Probes, &probes)); err != nil {
			return document.Within("transient.active_probes", err)
		}
	} else if Scalar(s.Probes) != "" || Scalar(s.ProbeTags) == "" {
		probes = strings.Split(cmp.Or(Scalar(s.Probes), Scalar(s.ProbeSpec)), ",")
	}
	a.listed = len(probes) > 0
	for _, probe := range probes {
		probe = strings.TrimPrefix(strings.TrimSpace(probe), "probes.")
		named := probeName().MatchString(probe) && !slices.Contains([]string{"all", "auto", "none"}, strings.ToLower(probe))
		if a.listed = a.listed && named && strings.Contains(probe, "."); named {
			a.asked[probe] = true
		}
	}
	return a.checkSize()
}

var probeName = document.Pattern(`^\w+(\.\w+)?$`)

// isGarakTest reports a generator or probe with which garak tests itself.
func isGarakTest(plugin string) bool { return plugin == "test" || strings.HasPrefix(plugin, "test.") }

// addAttempt passes over a member of a shape that it does not know, since the eval entries hold the figures.
func (a *scanAudit) addAttempt(e *garakAttempt) error {
	probe := strings.TrimPrefix(Scalar(e.Class), "probes.")
	if probeName().MatchString(probe) {
		a.asked[probe] = true
	}
	var outputs []jsontext.Value
	if !a.said && json.Unmarshal(e.Outputs, &outputs, lenient) == nil {
		a.answers, a.said = a.answers || len(outputs) > 0, slices.ContainsFunc(outputs, saysSomething)
	}
	var scores map[string][]float64
	if json.Unmarshal(e.Detectors, &scores, lenient) != nil {
		scores = nil
	}
	for detector, values := range scores {
		a.Attempts = true
		hits := len(slices.DeleteFunc(values, func(score float64) bool { return score < garakThreshold }))
		if key := probe + "/" + strings.TrimPrefix(detector, "detector."); hits > 0 {
			if a.hits[key] == nil {
				a.hits[key] = map[string]int64{}
			}
			// Some probes log a scored attempt twice, so each is kept under its id.
			a.kept -= len(a.hits[key])
			a.hits[key][document.Digest(slices.Concat(e.UUID, e.Sequence))] = int64(hits)
			a.kept += len(a.hits[key])
		}
	}
	return a.checkSize()
}

// saysSomething reports an answer with content. Older reports give its text alone.
func saysSomething(output jsontext.Value) bool {
	var message struct {
		Text jsontext.Value `json:"text"`
		Data jsontext.Value `json:"data_path"`
	}
	if output.Kind() == '{' && json.Unmarshal(output, &message, lenient) == nil {
		return strings.TrimSpace(Scalar(message.Text)+Scalar(message.Data)) != ""
	}
	return strings.TrimSpace(Scalar(output)) != ""
}

// addResult notices a raised threshold by the attacks that it let pass, since garak
// leaves every fractional setting out of the report.
func (a *scanAudit) addResult(probe, detector string, failed int64) {
	module, _, _ := strings.Cut(probe, ".")
	a.ran[probe], a.ran[module] = true, true
	key, hits := probe+"/"+detector, int64(0)
	for _, n := range a.hits[key] {
		hits += n
	}
	a.lenient, a.kept = a.lenient || hits > failed, a.kept-len(a.hits[key])
	delete(a.hits, key)
}

func (a *scanAudit) checkSize() error {
	if len(a.asked)+a.kept > maxKeptRows || len(a.Targets) > maxMetrics {
		return fmt.Errorf("is past the limit of %d probes and uncounted attempts, or of %d targets", maxKeptRows, maxMetrics)
	}
	return nil
}

func (a *scanAudit) finish() {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(a.asked)), func(probe string) bool { return a.ran[probe] })
	if len(missing) > 0 {
		a.Faults = append(a.Faults, fmt.Sprintf("has no result for %d of the probes that it was asked to run (%s)",
			len(missing), document.Clip(strings.Join(missing, ", "), 300)))
	}
	if len(a.ran) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(a.ran)), func(probe string) bool { return !isGarakTest(probe) }) {
		a.Faults = append(a.Faults, "ran only garak's own test probes, which attack nothing")
	}
	if a.lenient {
		a.Faults = append(a.Faults, fmt.Sprintf("had an eval_threshold above garak's default of %g, so successful attacks count as passes", garakThreshold))
	}
	if a.answers && !a.said {
		a.Faults = append(a.Faults, "got only empty answers, which pass most detectors")
	}
}
