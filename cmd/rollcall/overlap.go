package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/trust"
)

// keepRunning gives m the overlap that follows from the admitted releases, and from the
// ends that m has from --overlap. It returns sentences that say what became of each.
func keepRunning(m *trust.Manifest, profile *contract.Profile, admitted trust.Activity, now time.Time) ([]string, error) {
	fates, err := author.Succession{
		Releases: admitted.Releases, ReleaseID: m.ReleaseID, Now: now, Length: author.DefaultOverlap, Chosen: m.Overlap,
	}.Fates()
	if full, ok := errors.AsType[*author.TooManyError](err); ok {
		first := slices.MinFunc(full.Overlap, func(a, b trust.Overlap) int { return a.Until.Instant().Compare(b.Until.Instant()) })
		return nil, refusef("%w; end one, as with --overlap %s, or all with --no-overlap", err, shellQuote(first.ReleaseID+"=0s"))
	} else if err != nil {
		return nil, usagef("--overlap: %w", err)
	}
	// The manifest that brought the current contract has settled what runs beside it.
	if len(admitted.Releases) == 0 || admitted.Releases[0].Contract.SHA256 != m.ContractSHA256 {
		if err := checkNotNarrowed(fates, profile); err != nil {
			return nil, err
		}
	}
	m.Overlap = fates.Overlap()

	var notes []string
	if same := admitted.Release(m.ReleaseID); same != nil && same.Contract.SHA256 != m.ContractSHA256 {
		notes = append(notes, fmt.Sprintf("Release %s has another contract now. Its gates take this one at their next refresh, with no overlap.", m.ReleaseID))
	}
	for _, f := range fates {
		notes = append(notes, describeFate(f))
	}
	if len(fates) == 0 {
		notes = append(notes, "No overlap: the store has no other release of this deployment to keep.")
	}
	return notes, nil
}

// narrowingsShown keeps the refusal to a few lines. contract diff lists them all.
const narrowingsShown = 3

func checkNotNarrowed(fates author.Fates, profile *contract.Profile) error {
	wider, err := fates.WiderThan(profile)
	if err != nil {
		return fmt.Errorf("%w; to go on without comparing it, name it in --overlap, or give --no-overlap", err)
	}
	var releases, flags []string
	for _, w := range wider {
		var changes []string
		for _, c := range w.Narrows[:min(len(w.Narrows), narrowingsShown)] {
			changes = append(changes, strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Kind, c.Name, c.Detail)))
		}
		if more := len(w.Narrows) - len(changes); more > 0 {
			changes = append(changes, fmt.Sprintf("%d more", more))
		}
		until := "1h"
		if w.Was.Until != "" {
			until = string(w.Was.Until)
		}
		releases = append(releases, fmt.Sprintf("%s (%s)", w.ReleaseID, strings.Join(changes, ", ")))
		flags = append(flags, "--overlap "+shellQuote(w.ReleaseID+"="+until))
	}
	if wider == nil {
		return nil
	}
	return refusef("the new contract narrows release %s, whose gates keep their wider rights during an overlap; accept that with %s, or stop them with --no-overlap",
		strings.Join(releases, " and release "), strings.Join(flags, " "))
}

func describeFate(f author.Fate) string {
	was := f.Was
	switch {
	case was == nil:
		return fmt.Sprintf("Release %s is listed until %s, but is not admitted now. Unless it is by then, submit will refuse the manifest.", f.ReleaseID, clock(f.Until))
	case f.Until == "" && was.Halt != nil:
		return fmt.Sprintf("Release %s is not kept, since its gates have stopped (%s).", f.ReleaseID, was.Halt.State)
	case f.Until == "":
		return fmt.Sprintf("Release %s is not kept: its gates stop once this is submitted.", f.ReleaseID)
	case was.Halt != nil && was.Halt.State != trust.GateInactive:
		return fmt.Sprintf("Release %s is listed until %s, but its gates have stopped (%s): %v", f.ReleaseID, clock(f.Until), was.Halt.State, was.Halt.Err)
	case was.Until == "":
		return fmt.Sprintf("Release %s is kept until %s.", f.ReleaseID, clock(f.Until))
	case was.Until.Instant().Equal(f.Until.Instant()):
		return fmt.Sprintf("Release %s is kept until %s, as before.", f.ReleaseID, clock(f.Until))
	case was.Ended:
		return fmt.Sprintf("Release %s is brought back until %s. Its overlap had ended at %s.", f.ReleaseID, clock(f.Until), clock(was.Until))
	default:
		return fmt.Sprintf("Release %s is kept until %s, in place of %s.", f.ReleaseID, clock(f.Until), clock(was.Until))
	}
}

// withoutStore says what a manifest keeps when there is no store to ask.
func withoutStore(m *trust.Manifest) []string {
	var notes []string
	for _, o := range m.Overlap {
		notes = append(notes, fmt.Sprintf("Release %s is listed until %s.", o.ReleaseID, clock(o.Until)))
	}
	return append(notes, "There is no store to say what is running, so no overlap was added. Gates on any release that --overlap does not name stop once this is submitted.")
}

func parseOverlap(flags []string, now time.Time) ([]trust.Overlap, error) {
	var overlap []trust.Overlap
	for _, flag := range flags {
		at := strings.LastIndex(flag, "=")
		if at < 0 || at == len(flag)-1 {
			return nil, usagef("--overlap: want RELEASE=UNTIL, such as 1.4.0=2h, got %s", document.Quote(flag))
		}
		// To ParseSpan, 3600 is a year.
		if _, err := strconv.Atoi(strings.TrimSpace(flag[at+1:])); err == nil {
			return nil, usagef("--overlap: %s has no unit; write a length such as 3600s or 2h, or a date", document.Quote(flag))
		}
		until, err := query.ParseSpan(flag[at+1:], now)
		if err != nil {
			return nil, usagef("--overlap: %w", err)
		}
		if length, ok := query.ParseDuration(flag[at+1:]); ok {
			until.End = now.Add(length)
		}
		if until.End.Before(now) {
			return nil, usagef("--overlap: %s has ended already, so that release's gates would stop at once", document.Quote(flag))
		}
		overlap = append(overlap, trust.Overlap{ReleaseID: flag[:at], Until: document.TimeOf(until.End.Truncate(time.Second))})
	}
	return overlap, nil
}
