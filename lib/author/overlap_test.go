package author_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func in(minutes time.Duration) document.Time { return document.TimeOf(noon.Add(minutes * time.Minute)) }

func valid(id string, until document.Time) trust.Validity {
	return trust.Validity{ReleaseRefs: &trust.ReleaseRefs{ReleaseID: id}, Until: until}
}

func stopped(id string, until document.Time) trust.Validity {
	v := valid(id, until)
	v.Halt = &trust.Halt{}
	return v
}

func TestTheOverlapOfTheNextManifest(t *testing.T) {
	type ends = []trust.Overlap
	running := []trust.Validity{valid("c", ""), valid("b", in(20)), stopped("revoked", in(20)), stopped("ended", in(-5))}
	for name, c := range map[string]struct {
		releases []trust.Validity
		next     string
		chosen   ends
		want     string
	}{
		"a first release":      {nil, "d", nil, ""},
		"a new release":        {running, "d", nil, "c=1h0m0s b=20m0s"},
		"the same release":     {running, "c", nil, "b=20m0s"},
		"one from the overlap": {running, "b", nil, "c=1h0m0s"},
		"after a stopped one":  {[]trust.Validity{stopped("c", ""), valid("b", in(20))}, "d", nil, "b=20m0s"},
		"one end is chosen":    {running, "d", ends{{ReleaseID: "c", Until: in(5)}}, "c=5m0s b=20m0s"},
		"one is ended":         {running, "d", ends{{ReleaseID: "b", Until: in(0)}}, "c=1h0m0s"},
		"one is brought back":  {running, "c", ends{{ReleaseID: "ended", Until: in(5)}}, "b=20m0s ended=5m0s"},
		"a mistyped one":       {running, "c", ends{{ReleaseID: "B", Until: in(0)}}, "b=20m0s B=0s"},
	} {
		fates := trusttest.Must(author.Succession{Releases: c.releases, ReleaseID: c.next, Now: noon, Length: time.Hour, Chosen: c.chosen}.Fates())(t)
		var got []string
		for _, o := range fates.Overlap() {
			got = append(got, fmt.Sprintf("%s=%s", o.ReleaseID, o.Until.Instant().Sub(noon)))
		}
		documenttest.WantEqual(t, name, strings.Join(got, " "), c.want)
	}
}

func TestNoReleaseIsDroppedToMeetTheLimit(t *testing.T) {
	s := author.Succession{Releases: []trust.Validity{valid("current", "")}, ReleaseID: "next", Now: noon, Length: time.Hour}
	for i := range trust.MaxOverlap {
		s.Releases = append(s.Releases, valid(fmt.Sprint(i), in(20)))
	}
	_, err := s.Fates()
	documenttest.WantError(t, err, "17 earlier releases would stay valid, and the limit is 16")
	s.Chosen = []trust.Overlap{{ReleaseID: "0", Until: in(0)}}
	documenttest.WantEqual(t, "the releases kept", len(trusttest.Must(s.Fates())(t).Overlap()), 16)
}

func TestAReleaseThatCannotBeReadIsNotTakenToBeNarrow(t *testing.T) {
	current := valid("current", "")
	current.Doubt = errors.New("damaged")
	fates := trusttest.Must(author.Succession{Releases: []trust.Validity{current}, ReleaseID: "next", Now: noon, Length: time.Hour}.Fates())(t)
	_, err := fates.WiderThan(&trusttest.New(t).Profile)
	documenttest.WantError(t, err, "damaged")
}
