package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

var phrases = map[string]string{
	readback.ReasonComplete:      "Every listed gate proved its contract",
	readback.ReasonMismatched:    "Invalid or mismatched readback",
	readback.ReasonMissing:       "A gate gave no readback",
	pipeline.ReasonIdle:          "Scaled to zero, and no gate answered",
	pipeline.ReasonIdleUnchecked: "Scaled to zero, but not checked",
	pipeline.ReasonUnaccounted:   "An unlisted address stays silent",
	idleUnchecked:                "Idle, unchecked",
	query.NoRun:                  "No run was made in time",
}

// words turns a code into a phrase.
func words(code string) string {
	if code == "" {
		return ""
	}
	if last, overdue := strings.CutPrefix(code, "last_run_"); overdue {
		return "Runs stopped (last: " + strings.ToLower(words(last)) + ")"
	}
	plain := strings.ToUpper(code[:1]) + strings.ToLower(strings.ReplaceAll(code[1:], "_", " "))
	return cmp.Or(phrases[code], document.Visible(plain))
}

// tone is the class that gives a status its colour and its symbol.
func tone(status string) string {
	switch status {
	case string(readback.Pass), query.GateProved:
		return "good"
	case string(readback.Fail), record.Refused, query.GateInvalid, query.GateMismatched, query.GateRevoked:
		return "bad"
	case string(readback.Error):
		return "error"
	case string(readback.Insufficient), query.GateMissing, rollingOut:
		return "unsure"
	case pipeline.Overdue, pipeline.Unverified, query.GateUnchecked, idleUnchecked:
		return "stale"
	default:
		return "plain"
	}
}

func short(digest string) string { return document.Visible(record.Short(digest)) }

func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func clock(t document.Time) string { return t.Instant().UTC().Format(time.DateTime) }

func length(s query.Seconds) string {
	return duration(time.Duration(float64(s) * float64(time.Second)))
}

// duration keeps the two largest units.
func duration(d time.Duration) string {
	switch hours, minutes := int(d.Hours()), int(d.Minutes()); {
	case hours >= 24:
		return strings.TrimSuffix(fmt.Sprintf("%dd %dh", hours/24, hours%24), " 0h")
	case hours > 0:
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", hours, minutes%60), " 0m")
	case minutes > 0:
		return fmt.Sprintf("%dm", minutes)
	default:
		return document.Roughly(d)
	}
}
