package service

import (
	"maps"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// spells remembers a deployment's recent faults by key, and so decides what is news.
//
// Each fault settles by itself: a rollout that always has some gate missing is no
// news, and a standing alert hides no other gate. A fault is news once it has lasted
// for the settle window, or keeps coming back, or is urgent.
type spells map[string]*spell

// spell is the history of one fault, or of one group.
type spell struct {
	First document.Time `json:"first"`
	Since document.Time `json:"since,omitzero"` // when it last came; empty while it is gone
	Last  document.Time `json:"last"`
	Count int           `json:"count"` // how often it has come

	OfGate bool `json:"of_gate,omitzero"`
	Named  bool `json:"named,omitzero"`  // by the standing alert
	Told   bool `json:"told,omitzero"`   // by any alert
	Recurs bool `json:"recurs,omitzero"` // so one good run does not end its alert

	// Over marks an attack that was announced late, after a newer run had found it gone.
	// If it is found again, that is another attack.
	Over bool `json:"over,omitzero"`
}

// A row must stay small, so this many faults are followed one by one, and some more
// that are urgent. The rest are followed as a crowd.
const (
	maxFollowed       = 500
	maxFollowedUrgent = maxFollowed + 100
)

// sighting is what one run showed.
type sighting struct {
	at       document.Time
	now      time.Time // when the watch took it in
	faults   []fault
	judged   bool // it heard from the gates, so a gate's fault that it lacks is gone
	admitted bool // it is the first under a new admission
	schedule *trust.Schedule
}

// see takes in a run. It returns the keys of the run's faults and of their groups,
// and those of the faults that are news.
func (ss spells) see(s sighting) (keys []string, news []fault) {
	if s.admitted {
		ss.restart(unlistedGroup, crowdGroup)
	}
	faults, present := ss.withinRoom(s.faults), map[string]bool{}
	for _, f := range faults {
		for _, key := range []string{f.key, f.group} {
			if key != "" && !present[key] {
				present[key], keys = true, append(keys, key)
				ss.note(key, s.at, !f.ofRun)
			}
		}
	}
	ss.forget(s, present)

	settle := s.schedule.SettleFor()
	for _, f := range faults {
		own, group := ss[f.key], ss[f.group]
		if own.Over {
			own.Named, own.Over = false, false
		}
		if !own.Named && (f.gravity == urgent || own.lasted(settle) || own.returned(f.gravity, settle) ||
			group != nil && !group.Named && group.lasted(settle)) {
			news = append(news, f)
		}
	}
	return keys, news
}

func (ss spells) restart(groups ...string) {
	for _, group := range groups {
		if sp := ss[group]; sp != nil && !sp.Named {
			delete(ss, group)
		}
	}
}

func (ss spells) note(key string, at document.Time, ofGate bool) {
	if ss[key] == nil {
		ss[key] = &spell{First: at, Last: at, OfGate: ofGate}
	}
	sp := ss[key]
	if sp.Since == "" {
		sp.Since, sp.Count = at, sp.Count+1
	}
	if at.Instant().After(sp.Last.Instant()) {
		sp.Last = at
	}
}

// withinRoom returns the faults that can be followed. The others become one fault, or
// two if some are urgent, whose key changes with any of them.
func (ss spells) withinRoom(faults []fault) []fault {
	if len(ss)+len(faults) > maxFollowed {
		maps.DeleteFunc(ss, func(_ string, sp *spell) bool { return sp.Since == "" && !sp.Named })
	}
	var kept []fault
	crowds, followed := map[bool]*fault{}, len(ss)
	for _, f := range faults {
		isUrgent, room := f.gravity == urgent, maxFollowed
		if isUrgent {
			room = maxFollowedUrgent
		}
		switch crowd := crowds[isUrgent]; {
		case ss[f.key] != nil || f.ofRun:
			kept = append(kept, f)
		case followed < room:
			kept, followed = append(kept, f), followed+1
		case crowd == nil:
			f.group, crowds[isUrgent] = crowdGroup, &f
		default:
			crowd.key = keyOf(crowd.key, f.key)
		}
	}
	for _, isUrgent := range []bool{true, false} {
		if crowd := crowds[isUrgent]; crowd != nil {
			kept = append(kept, *crowd)
		}
	}
	return kept
}

// forget ends the spells that a run shows to be over. A fault that ends with a new
// admission was mended or explained by it. One that ends by itself is remembered for
// a while, since it may be the half of a gate that the collector did not reach.
func (ss spells) forget(s sighting, present map[string]bool) {
	memory := max(time.Hour, 3*s.schedule.Every())
	for key, sp := range ss {
		if present[key] || sp.namedAfter(s.at, s.now) {
			continue
		}
		quiet, ending := s.at.Instant().Sub(sp.Last.Instant()), sp.Since != ""
		if s.judged || !sp.OfGate {
			sp.Since, sp.Named = "", sp.Named && sp.Recurs && quiet <= s.schedule.FreshFor()
		}
		if !sp.Named && (quiet > memory || ending && sp.Since == "" && s.admitted) {
			delete(ss, key)
		}
	}
}

// namedAfter reports an announced fault that was seen after a run asked. That run may
// speak for the deployment, by its newer documents, but cannot show the fault to be over.
// A sighting that is dated after now does not count, or a wrong clock would prolong an alert.
func (sp *spell) namedAfter(asked document.Time, now time.Time) bool {
	last := sp.Last.Instant()
	return sp.Named && last.After(asked.Instant()) && !last.After(now.Add(trust.ClockSlack))
}

func (sp *spell) lasted(settle time.Duration) bool {
	return sp.Last.Instant().Sub(sp.Since.Instant()) >= settle
}

// returned reports a fault that has come and gone for longer than the settle window.
// A stopped gate is excused twice, since restarts are ordinary and allow nothing.
func (sp *spell) returned(g gravity, settle time.Duration) bool {
	excused := 1
	if g == stopped {
		excused = 2
	}
	return sp.Count > excused && sp.Last.Instant().Sub(sp.First.Instant()) >= settle
}

// unnamed returns those of the faults that are followed, and that the standing alert has not named.
func (ss spells) unnamed(faults []fault) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return ss[f.key] == nil || ss[f.key].Named })
}

// name notes that an alert has named these faults.
func (ss spells) name(keys []string, settle time.Duration) {
	for _, key := range keys {
		if sp := ss[key]; !sp.Named {
			sp.Recurs = sp.Count > 2 || sp.Count == 2 && !sp.Told && !sp.lasted(settle)
			sp.Named, sp.Told = true, true
		}
	}
}

// seeLate is see for a run that another outranks. It ends and settles nothing, but an
// attack that it saw is still news. overtaken says that the other run asked later.
func (ss spells) seeLate(at document.Time, overtaken bool, faults []fault) (keys []string, news []fault) {
	faults = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.gravity != urgent })
	for _, f := range ss.withinRoom(faults) {
		if sp := ss[f.key]; sp == nil || !sp.Named || sp.Over && !overtaken {
			ss.note(f.key, at, !f.ofRun)
			ss[f.key].Over = overtaken
			keys, news = append(keys, f.key), append(news, f)
		} else if at.Instant().After(sp.Last.Instant()) {
			sp.Last = at
		}
	}
	return keys, news
}

// pending returns since when the oldest of these faults has been waiting to settle.
// A group may be past its window and not named, where each of its faults is.
func (ss spells) pending(keys []string, settle time.Duration) (oldest document.Time) {
	for _, key := range keys {
		if sp := ss[key]; !sp.Named && !sp.lasted(settle) {
			oldest = earlier(oldest, sp.Since)
		}
	}
	return oldest
}

// standing reports whether any fault that an alert has named may still be there.
func (ss spells) standing() bool {
	for _, sp := range ss {
		if sp.Named {
			return true
		}
	}
	return false
}

// earlier takes an empty time for none.
func earlier(a, b document.Time) document.Time {
	if a == "" || b != "" && b.Instant().Before(a.Instant()) {
		return b
	}
	return a
}
