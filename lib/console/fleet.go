package console

import (
	"cmp"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// The page tells apart what shares a verdict and means something else to a reader.
const (
	rollingOut    = "ROLLING_OUT"
	idle          = "IDLE"
	idleUnchecked = "IDLE_UNCHECKED"
)

// worstFirst lists what shownAs returns.
var worstFirst = []string{
	string(readback.Fail), string(readback.Error), string(readback.Insufficient), pipeline.Overdue, pipeline.Unverified,
	rollingOut, idleUnchecked, string(readback.Pass), idle, pipeline.Retired,
}

func shownAs(s pipeline.Standing) string {
	if s.RollingOut() {
		return rollingOut
	}
	return runShownAs(s.Status, s.Reason)
}

func runShownAs(status, reason string) string {
	return cmp.Or(map[string]string{pipeline.ReasonIdle: idle, pipeline.ReasonIdleUnchecked: idleUnchecked}[reason], status)
}

const recentRuns = 24

type fleetPage struct {
	listing[pipeline.Standing]
	AsOf      document.Time
	Attention int
	Runs      [][]query.Row // each item's last few, oldest first
}

func (c *console) showFleet(w http.ResponseWriter, r request) error {
	fleet, err := c.fleet.get(r.Context(), c.p)
	if err != nil {
		return err
	}
	page := fleetPage{AsOf: document.TimeOf(fleet.asOf)}
	page.listing, err = list(r, "status", worstFirst, fleet.standings, func(s pipeline.Standing) (string, string) {
		return shownAs(s), s.AgentID + " " + s.Environment + " " + s.ReleaseID
	})
	if err != nil {
		return err
	}
	for _, s := range fleet.standings {
		if s.NeedsAttention() {
			page.Attention++
		}
	}
	page.Runs = make([][]query.Row, len(page.Items))
	var group errgroup.Group
	group.SetLimit(16)
	for i, s := range page.Items {
		group.Go(func() error {
			terms := query.Terms{Agent: s.AgentID, Env: s.Environment, Kind: record.KindVerification}
			runs, err := c.newest(r.Context(), terms, query.Paging{Limit: recentRuns})
			slices.Reverse(runs.Items)
			page.Runs[i] = runs.Items
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.render(w, r, http.StatusOK, "fleet", "Fleet", page)
}

// Passed counts the passes among an item's runs.
func (f fleetPage) Passed(item int) (n int) {
	for _, run := range f.Runs[item] {
		if run.Status == string(readback.Pass) {
			n++
		}
	}
	return n
}

// Count says how many deployments are shown as one state.
func (f fleetPage) Count(state string) int { return f.Tallies[slices.Index(worstFirst, state)].Count }
