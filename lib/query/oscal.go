package query

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/rollcall/rollcall/lib/document"
)

const oscalNamespace = "https://github.com/rollcall/rollcall/ns/oscal"

// writeOSCAL streams OSCAL 1.1.2 assessment results, with one result for each run.
// Titles and descriptions are Markdown there, so users' text goes only into props.
func writeOSCAL(w io.Writer, findings iter.Seq2[finding, error], origin string, now time.Time) error {
	plan := oscalID("plan", origin)
	head, err := json.Marshal(object{
		"uuid": uuid.NewString(), "import-ap": object{"href": "#" + plan},
		"metadata": object{
			"title": "rollcall verification runs", "last-modified": document.TimeOf(now), "version": document.TimeOf(now),
			"oscal-version": "1.1.2", "props": props("ledger-origin", origin),
		},
		"back-matter": object{"resources": []object{{
			"uuid": plan, "title": "Assessment plan",
			"description": "Each run challenges every gate in the signed inventory, as the signed trust policy of its deployment says.",
		}}},
	}, json.Deterministic(true))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `{"assessment-results":%s,"results":[`, head[:len(head)-1])
	separator := "\n"
	write := func(result object) error {
		_, _ = out.WriteString(separator) // out keeps the error
		separator = ",\n"
		return json.MarshalWrite(out, result, json.Deterministic(true))
	}
	for f, err := range findings {
		if err == nil {
			err = write(oscalRun(f))
		}
		if err != nil {
			return err
		}
	}
	if separator == "\n" { // the schema wants at least one
		err = write(oscalResult(uuid.NewString(), "No runs", "No run matched the filters.", now))
	}
	_, _ = out.WriteString("\n]}}\n")
	return document.First(err, out.Flush())
}

func oscalResult(id, title, description string, at time.Time) object {
	return object{
		"uuid": id, "title": title, "description": description, "start": document.TimeOf(at), "end": document.TimeOf(at),
		"reviewed-controls": object{"control-selections": []object{{"include-controls": []object{{"control-id": strings.ToLower(control)}}}}},
	}
}

func oscalRun(f finding) object {
	at, observation := f.Time.Instant(), oscalID("observation", f.RecordSHA256)
	result := oscalResult(oscalID("result", f.RecordSHA256), fmt.Sprint("Run at leaf ", f.Index), "One challenge of every gate of a deployment.", at)
	result["props"] = props("agent-id", f.AgentID, "environment", f.Environment, "release-id", f.ReleaseID,
		"leaf-index", strconv.FormatInt(f.Index, 10), "record-sha256", f.RecordSHA256)
	seen := props("status", f.Status, "reason", f.Reason, "detail", f.detail, "gates-at-fault", strconv.Itoa(len(f.gates)),
		"gates-by-release", f.releases.String(), "rollout-complete", strconv.FormatBool(f.rolledOut))
	for _, gate := range f.namedGates() {
		seen = append(seen, props("gate-at-fault", gate)...)
	}
	result["observations"] = []object{{
		"uuid": observation, "description": "The verdict on the signed readbacks.", "props": seen,
		"methods": []string{"TEST"}, "types": []string{"control-objective"}, "collected": document.TimeOf(at),
	}}
	status := object{"state": "not-satisfied", "reason": "other"}
	switch f.Status {
	case passed:
		status = object{"state": "satisfied", "reason": "pass"}
	case failed:
		status["reason"] = "fail"
	}
	result["findings"] = []object{{
		"uuid": oscalID("finding", f.RecordSHA256), "title": objective, "description": framework + " " + control,
		"target":               object{"type": "objective-id", "target-id": strings.ToLower(control), "status": status},
		"related-observations": []object{{"observation-uuid": observation}},
	}}
	return result
}

// oscalID is the same in every export, so that an importer sees a run once.
func oscalID(what, of string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(oscalNamespace+"/"+what+"/"+of)).String()
}

// props takes names and values in turn. A value is one trimmed line there, so any
// other is quoted, and an empty one is left out.
func props(pairs ...string) (list []object) {
	for pair := range slices.Chunk(pairs, 2) {
		value := pair[1]
		if value != strings.TrimSpace(value) || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
			value = strconv.Quote(value)
		}
		if value != "" {
			list = append(list, object{"name": pair[0], "ns": oscalNamespace, "value": value})
		}
	}
	return list
}
