package audit

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
)

type entry struct {
	name string
	data []byte
}

type entries []entry

func unpack(bundle []byte) (list entries) {
	r := tar.NewReader(must(gzip.NewReader(bytes.NewReader(bundle))))
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return list
		}
		list = append(list, entry{must(header, err).Name, must(io.ReadAll(r))})
	}
}

// zip is quicker than the writer's compression, which would dominate these tests.
func zip(plain []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.NoCompression))
	must(w.Write(plain))
	must(0, w.Close())
	return out.Bytes()
}

// tar ends with a bare header where one is given.
func (list entries) tar(last *tar.Header) []byte {
	var out bytes.Buffer
	p := packer{tar: tar.NewWriter(&out)}
	for _, e := range list {
		must(0, p.put(e.name, e.data))
	}
	if last != nil {
		must(0, p.tar.WriteHeader(last))
	} else {
		must(0, p.tar.Close())
	}
	return out.Bytes()
}

func (list entries) pack() []byte { return zip(list.tar(nil)) }

func (list entries) named(prefix string) (indexes []int) {
	for i, e := range list {
		if strings.HasPrefix(e.name, prefix) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// splice replaces the entries from i up to j.
func (list entries) splice(i, j int, with ...entry) entries {
	return slices.Concat(list[:i], entries(with), list[j:])
}

func (list entries) edit(i int, old, with string) entries {
	return list.splice(i, i+1, entry{list[i].name, bytes.Replace(list[i].data, []byte(old), []byte(with), 1)})
}

func TestAlteredBundles(t *testing.T) {
	t.Parallel()
	f := newHistory(t)
	d := f.a.Deployment
	all, part := unpack(f.bundle(Selection{})), unpack(f.bundle(Selection{Since: f.hour(1), Until: f.hour(3)}))
	other := unpack(f.bundle(Selection{Deployments: []document.Deployment{f.b.Deployment}}))
	wantSound(t, f.check(all.pack()))

	leaf := func(list entries, seq int64) int { return list.named(leafName(d, seq))[0] }
	five, six, end := leaf(all, 5), leaf(all, 6), len(all)-1 // two of the passes; each record follows its leaf
	fail, policy, foreign := leaf(all, 16), all.named(documentPrefix)[0], other.named(leafPrefix)[4]
	invented := all.edit(six+1, `"test"`, `"more"`)[six+1].data
	second := all.named(trust.AdmissionKey(d, 2))[0]
	for name, c := range map[string]struct {
		list        entries
		where, what string
	}{
		"change a record":            {all.edit(fail+1, "FAIL", "PASS"), all[fail+1].name, "has been changed"},
		"change its leaf":            {all.edit(fail, "FAIL", "PASS"), all[fail].name, "is not in the checkpoint"},
		"drop a record":              {all.splice(six+1, six+2), all[six+1].name, "is missing"},
		"drop it with its leaf":      {all.splice(six, six+2), "leaf", "has seq 7 where the chain of " + d.String() + " needs 6"},
		"add a record":               {all.splice(six, six, entry{recordName(document.Digest(invented)), invented}), "records/", "out of place"},
		"add it with a leaf":         {all.splice(end, end, all.edit(six, `"seq":6`, `"seq":18`)[six:six+2]...), "leaves/", "is not in the checkpoint"},
		"add another deployment's":   {all.splice(six, six, other[foreign:foreign+2]...), "leaves/", "does not belong here"},
		"repeat a record":            {all.splice(six, six, all[five:six]...), all[five].name, "repeated or out of order"},
		"reorder two":                {all.splice(five, six+2, slices.Concat(all[six:six+2], all[five:six])...), all[five].name, "out of order"},
		"swap two records":           {all.splice(five+1, six+2, all[six+1], all[six], all[five+1]), all[five+1].name, "is in its place"},
		"drop the first":             {all.splice(leaf(all, 1), leaf(all, 1)+2), "leaf 1", "first leaves"},
		"drop the left edge":         {part.splice(leaf(part, 5), leaf(part, 5)+2), "leaf", "first leaves"},
		"drop the seal":              {all.splice(end-2, end), "leaf", "last leaves"},
		"drop the last ones":         {all.splice(six, end), "leaf", "last leaves"},
		"drop the right edge":        {part.splice(len(part)-3, len(part)-1), "leaf", "last leaves"},
		"drop every leaf":            {all.splice(2, end), endPrefix, "has no leaf"},
		"claim an earlier start":     {part.edit(0, string(exactly(f.hour(1))), string(exactly(f.hour(0)))), "leaf", "first leaves"},
		"claim a later end":          {part.edit(0, string(exactly(f.hour(3))), string(exactly(f.hour(4)))), "leaf", "last leaves"},
		"claim an earlier seal":      {all.edit(0, string(exactly(f.hour(5))), string(exactly(f.hour(1)))), claimName, "its seal was logged at"},
		"claim a seal":               {part.edit(0, `"until"`, `"sealed":true,"until"`), "leaf", "last leaves"},
		"claim another deployment":   {all.edit(0, "production", "staging"), trust.UpgradePrefix, "is not the next upgrade of"},
		"add another's admission":    {all.splice(end, end, other[other.named(admissionPrefix)[0]]), admissionPrefix, "is not an admission of"},
		"drop the upgrade":           {all.splice(2, 3), trust.UpgradePrefix, "is missing"},
		"repeat the upgrade":         {all.splice(end, end, all[2]), trust.UpgradePrefix, "is not the next upgrade of"},
		"claim another schema":       {all.edit(0, ".v2", ".v3"), claimName, "upgrade rollcall"},
		"drop a document":            {all.splice(policy, policy+1), all[policy].name, "is missing"},
		"change a document":          {all.splice(policy, policy+1, entry{all[policy].name, f.a.Policy(2).Bytes()}), all[policy].name, "has been changed"},
		"change its signature":       {all.splice(policy, policy+1, entry{all[policy].name, resigned(all[policy].data)}), admissionPrefix, "pinned root key"},
		"add a document":             {all.splice(end, end, other[policy]), other[policy].name, "named by no admission"},
		"repeat a document":          {all.splice(end, end, all[policy]), all[policy].name, "twice"},
		"change an admission":        {all.edit(second, `"test"`, `"else"`), "leaf 1", "by a digest"},
		"change one that comes anew": {all.splice(end, end, entry{name: forgetName}, all.edit(second, `"test"`, `"else"`)[second]), all[second].name, "differs"},
		"add an admission":           {all.splice(leaf(all, 15), end), trust.AdmissionKey(d, 8), "named by no record"},
		"change the checkpoint":      {all.edit(1, "\n26\n", "\n25\n"), checkpointName, "not signed by a ledger key"},
		"forget for no reason":       {all.splice(end, end, entry{name: forgetName}, entry{name: forgetName}), forgetName, "out of place"},
		"add after the end":          {all.splice(end+1, end+1, all[six+1]), atBundle, "after its end"},
	} {
		t.Run(name, func(t *testing.T) { wantFault(t, f.check(c.list.pack()), c.where, c.what) })
	}

	t.Run("swap the keys", func(t *testing.T) {
		keys := []document.Key{f.a.NewKey(document.P256, "").Key()}
		wantFault(t, must(Bundle(f.ctx, bytes.NewReader(all.pack()), Trust{Roots: f.Roots, LedgerKeys: keys})), checkpointName, "not signed by a ledger key")
		wantFault(t, must(Bundle(f.ctx, bytes.NewReader(all.pack()), Trust{Roots: keys, LedgerKeys: f.trust.LedgerKeys})), all[policy+1].name, "pinned root key")
	})
}

func TestEveryEntryOfABundleMatters(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.seal(f.a)
	whole := f.bundle(Selection{})
	all := unpack(whole)
	for i, e := range all {
		changed := append(slices.Clone(e.data), 0)
		if len(e.data) > 0 {
			changed = changed[:len(e.data)]
			changed[len(changed)/3] ^= 1
		}
		for how, list := range map[string]entries{"dropped": all.splice(i, i+1), "changed": all.splice(i, i+1, entry{e.name, changed}), "cut at": all[:i]} {
			if f.check(list.pack()).FaultCount == 0 {
				t.Errorf("no fault with %s %s", how, e.name)
			}
		}
	}
	wantFault(t, f.check(nil), atBundle, "not a gzipped tar")
	for cut := 1; cut < len(whole)-10; cut += 1 + cut/2 {
		wantFault(t, f.check(whole[:len(whole)-cut]), atBundle, "truncated")
	}

	r, err := Bundle(f.ctx, io.MultiReader(bytes.NewReader(whole[:len(whole)/2]), iotest.ErrReader(errOutage)), f.trust)
	documenttest.WantError(t, err, errOutage.Error())
	wantFault(t, r, "audit", "did not finish")
	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	_, err = Bundle(cancelled, bytes.NewReader(whole), f.trust)
	documenttest.WantError(t, err, context.Canceled.Error())
}

func TestHostileArchives(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.seal(f.a)
	all := unpack(f.bundle(Selection{}))
	opening, unsigned := all[:2], trust.Ref{SHA256: document.Digest(nil)}.Key()
	extension := entries{}.tar(&tar.Header{Name: "x", PAXRecords: map[string]string{"comment": "x"}})[:1024]
	for i, c := range []struct {
		plain []byte
		what  string
	}{
		{entries{}.tar(&tar.Header{Name: claimName, Size: 1 << 40}), "the limit is"},
		{opening.tar(&tar.Header{Name: unsigned, Size: document.MaxFileBytes + 1}), "the limit is"},
		{opening.tar(&tar.Header{Name: leafName(f.a.Deployment, 1), Size: maxSmallBytes + 1}), "the limit is"},
		{opening.tar(&tar.Header{Name: unsigned, Typeflag: tar.TypeSymlink, Linkname: "elsewhere"}), "not a plain file"},
		{opening.tar(&tar.Header{Name: "documents/../../x"}), "plain name"},
		{opening.tar(&tar.Header{Name: "documents/\x1b[2J"}), `\x1b`},
		{slices.Concat(bytes.Repeat(extension, 100), all.tar(nil)), "damaged"},
		{append(all.tar(nil), 'x'), "data after its end"},
		{append(all.tar(nil), make([]byte, 1<<20)...), "data after its end"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { wantFault(t, f.check(zip(c.plain)), "", c.what) })
	}
	wantSound(t, f.check(zip(append(all.tar(nil), make([]byte, 10<<10)...)))) // as GNU tar pads

	_, err := (&held{size: maxHeldBytes}).take(&archive{name: unsigned, size: 1})
	documenttest.WantError(t, err, "the limit is 0")
}
