package audit

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
)

// honest is a true bundle, and the leaves that the ledger itself has of its deployment.
type honest struct {
	entries entries
	leaves  []ledger.Leaf
	trust   Trust
	report  *Report
}

func newHonest(t testing.TB) *honest {
	f := newHistory(t)
	h := &honest{entries: unpack(f.bundle(Selection{})), trust: f.trust}
	h.report = f.check(h.entries.pack())
	wantSound(t, h.report)
	for leaf, err := range f.Ledger.Leaves(f.ctx, ledger.Filter{AgentID: f.a.AgentID, Environment: f.a.Environment}) {
		h.leaves = append(h.leaves, must(leaf, err))
	}
	return h
}

// alter follows a script of five bytes an edit: what, which entry, where (two), and how much.
// Keys differ in each process, so an input is a script and not a bundle.
func (h *honest) alter(script, text []byte) []byte {
	list, onTar := h.entries, func(plain []byte) []byte { return plain }
	for step := range slices.Chunk(script[:min(len(script), 40)], 5) {
		if len(step) < 5 || len(list) == 0 {
			break
		}
		i, where, n := int(step[1])%len(list), int(step[2])<<8|int(step[3]), int(step[4])
		overwrite := func(data []byte, at int) []byte {
			at %= len(data) + 1
			return slices.Concat(data[:at], text, data[min(at+n, len(data)):])
		}
		e, end := list[i], min(i+n, len(list))
		switch step[0] % 7 {
		case 0:
			list = list.splice(i, i+1, entry{e.name, overwrite(e.data, where)})
		case 1:
			list = list.splice(i, end)
		case 2:
			list = list.splice(where%len(list), where%len(list), list[i:end]...)
		case 3:
			list = list.splice(i, i+1, entry{e.name, list[where%len(list)].data})
		case 4:
			list = list.splice(i, i+1, entry{list[where%len(list)].name, e.data})
		case 5:
			list = list.splice(i, i, entry{name: forgetName})
		case 6:
			header := len(list[:i].tar(nil)) - 1024
			onTar = func(plain []byte) []byte { return overwrite(plain, header+where) }
		}
	}
	return zip(onTar(list.tar(nil)))
}

// wantNoLie audits a bundle. If that finds no fault, the bundle may claim less than
// the honest one, but nothing else. It reports whether the bundle was sound.
func (h *honest) wantNoLie(t *testing.T, bundle []byte) bool {
	r := must(Bundle(t.Context(), bytes.NewReader(bundle), h.trust))
	if r.FaultCount > 0 {
		documenttest.WantEqual(t, "what a faulty bundle proves", r.Period == nil && r.Deployments == nil, true)
		documenttest.WantFitForEvidence(t, &r.Faults[0])
		return false
	}
	documenttest.WantEqual(t, "the tree", []any{r.Origin, r.Size, r.Root}, []any{h.report.Origin, h.report.Size, h.report.Root})
	var claimed claim
	for _, e := range unpack(bundle) {
		switch {
		case e.name == claimName:
			must(0, json.Unmarshal(e.data, &claimed))
		case e.name == forgetName || e.name == checkpointName:
		case !slices.ContainsFunc(h.entries, func(own entry) bool { return own.name == e.name && content(own) == content(e) }):
			t.Errorf("a sound bundle has %s with %q", e.name, e.data)
		}
	}
	want := Coverage{h.leaves[0].Deployment, *r.Period, 0, map[string]int64{}}
	for _, leaf := range h.leaves {
		logged, until := leaf.LoggedAt.Instant(), want.Until.Instant()
		if !logged.Before(want.Since.Instant()) && (logged.Before(until) || claimed.Deployments[0].Sealed && logged.Equal(until)) {
			want.Leaves++
			want.Statuses[leaf.Status]++
		}
	}
	documenttest.WantEqual(t, "what it proves, against the ledger", r.Deployments, []Coverage{want})
	documenttest.WantEqual(t, "proves the future", want.Until.Instant().After(h.report.Period.Until.Instant()), false)
	return true
}

// content leaves out what no signature covers: white space, the spelling of a proof,
// and an envelope's key_id, in place of which an audit takes the admission's.
func content(e entry) string {
	var p provedLeaf
	if strings.HasPrefix(e.name, leafPrefix) && json.Unmarshal(e.data, &p) == nil {
		return string(must(document.Canonical([]any{p.Index, string(p.Leaf)})))
	}
	if envelope, err := document.ParseEnvelope(e.data); err == nil {
		return string(slices.Concat(envelope.Payload, envelope.Signature))
	}
	return string(e.data)
}

func FuzzBundle(f *testing.F) {
	h := newHonest(f)
	for kind := range byte(7) {
		f.Add([]byte{kind, 3 * kind, 0, 40, 1}, []byte("1"))
	}
	f.Add([]byte{0, 0, 0, 1, 0}, []byte(`"since":"`+exactly(h.leaves[7].LoggedAt.Instant())+`",`))
	f.Fuzz(func(t *testing.T, script, text []byte) { h.wantNoLie(t, h.alter(script, text)) })
}

func TestAChangedBundleNeverAuditsCleanWithOtherContent(t *testing.T) {
	t.Parallel()
	h, sound := newHonest(t), 0
	const seeds = 100
	for seed := range seeds {
		script := rapid.SliceOfN(rapid.Byte(), 5, 10).Example(seed)
		if h.wantNoLie(t, h.alter(script, []byte(rapid.StringMatching(`[ 0-9a-f"]?`).Example(seed)))) {
			sound++
		}
	}
	if sound == 0 || sound > seeds/2 {
		t.Errorf("%d of %d bundles were sound, so the edits test little", sound, seeds)
	}
}
