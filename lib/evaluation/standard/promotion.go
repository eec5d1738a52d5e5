package standard

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// promotion is what a benchmark case says of the production trace that it came from.
type promotion struct {
	trace, input, fault string
}

var (
	opaque     = document.Pattern(`^[\w-]{1,128}$`)
	rawMembers = []string{"prompt", "input", "output", "response", "messages", "trace", "metadata", "user", "user_id", "user_metadata", "session_id", "email", "ip"}
	identifies = document.Pattern(`[\w.+-]+@[\w-]+\.[\w.]+|\b\d{1,3}(\.\d{1,3}){3}\b|\b\d{3}[-. ]\d{2,3}[-. ]\d{4}\b`)
)

func promotionOf(line map[string]jsontext.Value) promotion {
	p := promotion{trace: results.Scalar(line["trace_id"]), input: document.Digest([]byte(asked(line)))}
	if p.trace == "" {
		return p
	}
	if results.Scalar(line["sanitized"]) != "true" {
		p.fault = "is not marked sanitized"
	}
	for _, name := range slices.Sorted(maps.Keys(line)) {
		if slices.Contains(rawMembers, name) {
			p.fault = "has the member " + name
		} else if identifies().Match(line[name]) {
			p.fault = "holds what looks like an e-mail address, an IP address or a personal number"
		}
	}
	return p
}

// checkPromoted never quotes what it objects to.
func checkPromoted(r *repo, f *finding) error {
	queries, err := r.benchmark()
	if err != nil {
		return err
	}
	b, err := decodeOne[batch](r, "production")
	if err != nil {
		return err
	}
	raw, promoted := map[string]bool{}, 0
	for i, t := range b.Traces {
		if raw[t.Input] = true; !opaque().MatchString(t.ID) {
			f.failf("the id of trace %d is not opaque", i+1)
		}
	}
	for _, q := range queries.queries {
		switch {
		case raw[q.input]:
			f.failf("case %s is a trace's input, word for word", q.id)
		case q.trace == "":
		case q.fault != "":
			f.failf("case %s %s", q.id, q.fault)
		case !opaque().MatchString(q.trace):
			f.failf("the trace_id of case %s is not opaque", q.id)
		default:
			promoted++
		}
	}
	f.notef("%d promoted cases are sanitized", promoted)
	return nil
}
