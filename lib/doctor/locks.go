package doctor

import (
	"slices"

	"github.com/rollcall/rollcall/lib/port"
)

// blockedCheck names a finding about a lock that another process holds.
const blockedCheck = "other processes"

// WithStopped adds a note for each stopped process that holds a lock and has blocked
// none of the checks. Other processes take over such a lock, or can do without it.
func WithStopped(findings []Finding, stopped []*port.BlockedError) []Finding {
	for _, holder := range stopped {
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Mend == holder.Mend() }) {
			findings = append(findings, Finding{blockedCheck, Note, holder.Error() + "; work goes on without it", holder.Mend()})
		}
	}
	return findings
}
