package record

import (
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
)

// ExpiryNotice is how long before an expiry people are warned.
const ExpiryNotice = 14 * 24 * time.Hour

// Expiring returns those of the run's expiries that are within the notice. What an
// evaluation rests on stays among them once it has lapsed, since that fails no run.
func (r *Run) Expiring(now time.Time) map[string]document.Time {
	soon := map[string]document.Time{}
	for what, when := range r.Expires {
		if left := when.Instant().Sub(now); left <= ExpiryNotice && (left > 0 || strings.HasPrefix(what, evaluation.LapsePrefix)) {
			soon[what] = when
		}
	}
	return soon
}

// ExpiryWarning words one expiry for a person.
func ExpiryWarning(what string, when document.Time, now time.Time) string {
	if late := now.Sub(when.Instant()); late >= 0 {
		text := fmt.Sprintf("The %s lapsed %s ago, at %s.", strings.ReplaceAll(what, "_", " "), document.Roughly(late), when)
		if strings.HasPrefix(what, evaluation.LapsePrefix) {
			text += " Evaluate the release again."
		}
		return text
	}
	return fmt.Sprintf("The %s expires in %s, at %s.", strings.ReplaceAll(what, "_", " "), document.Roughly(when.Instant().Sub(now)), when)
}

// Start is when the attempt began.
func (r *Record) Start() time.Time {
	if r.Run != nil {
		return r.Run.StartedAt.Instant()
	}
	return r.Time.Instant()
}
