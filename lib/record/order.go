package record

import (
	"time"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/trust"
)

// Outranks reports whether a run still speaks for its deployment when another is
// logged after it. Runs are logged as they end, but it is the one that asked last
// that has the newest word from the gates. A run under newer documents outranks one
// under older documents, and a run that could not read them names none.
//
// A run that is dated after now outranks nothing, or one wrong clock could hide
// every later failure.
func Outranks(run, loggedLater ledger.Entry, now time.Time) bool {
	if run.Admission > 0 && loggedLater.Admission > 0 && run.Admission != loggedLater.Admission {
		return run.Admission > loggedLater.Admission
	}
	asked := run.Time.Instant()
	return asked.After(loggedLater.Time.Instant()) && !asked.After(now.Add(trust.ClockSlack))
}
