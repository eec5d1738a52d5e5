package porttest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/rollcall/rollcall/lib/port"
)

var objectsChecks = []check{
	{"CreatesOnce", objectsCreateOnce},
	{"CreateRaceHasOneWinner", objectsCreateRace},
	{"EqualCreatesAllSucceed", objectsEqualCreates},
	{"Updates", objectsUpdate},
	{"UpdateRaceLosesNothing", objectsUpdateRace},
	{"ListsInByteOrder", objectsListInOrder},
	{"ListsPastOnePage", objectsListPages},
	{"DeletesOnlyPartialTiles", objectsDeletePartialTiles},
	{"WritesSurviveADeletion", objectsWriteWhileDeleting},
}

func wantObject(t *testing.T, b port.Backend, key string, want []byte) {
	t.Helper()
	data, err := b.Objects.Get(t.Context(), key)
	must(t, err)
	wantBytes(t, data, want)
}

func wantNoObject(t *testing.T, b port.Backend, key string) {
	t.Helper()
	_, err := b.Objects.Get(t.Context(), key)
	wantError(t, err, port.ErrNotFound)
}

// wantListed also holds that objects written once have no rewrites.
func wantListed(t *testing.T, b port.Backend, prefix string, keys ...string) {
	t.Helper()
	want := make([]port.Listed, len(keys))
	for i, key := range keys {
		want[i].Key = key
	}
	wantList(t, collect(t, b.Objects.List(t.Context(), prefix)), want)
}

func objectsCreateOnce(t *testing.T, b port.Backend) {
	for key, data := range map[string][]byte{"top": binary(1<<20, 0), "a/b/c/Az09._~-": binary(9, 1), "a/empty": {}} {
		wantNoObject(t, b, key)
		must(t, b.Objects.Create(t.Context(), key, data))
		must(t, b.Objects.Create(t.Context(), key, data))
		wantError(t, b.Objects.Create(t.Context(), key, append(slices.Clone(data), 0)), port.ErrConflict)
		wantObject(t, b, key, data)
	}
	wantError(t, b.Objects.Create(t.Context(), "a/b/c/Az09._~-", binary(9, 2)), port.ErrConflict)
	wantNoObject(t, b, "a/b")
	wantNoObject(t, b, "top/beneath")
	wantListed(t, b, "a/", "a/b/c/Az09._~-", "a/empty")
}

func objectsCreateRace(t *testing.T, b port.Backend) {
	winner := soleWinner(t, race(func(i int) error {
		return b.Objects.Create(t.Context(), "commits/new/0", binary(4096, i))
	}))
	wantObject(t, b, "commits/new/0", binary(4096, winner))
	wantListed(t, b, "commits/", "commits/new/0")
}

func objectsEqualCreates(t *testing.T, b port.Backend) {
	data := binary(64<<10, 0)
	must(t, race(func(i int) error {
		if i%2 == 0 {
			return b.Objects.Create(t.Context(), "records/same", data)
		}
		got, err := b.Objects.Get(t.Context(), "records/same")
		if err == nil && !bytes.Equal(got, data) {
			return fmt.Errorf("read %d bytes of %d", len(got), len(data))
		} else if errors.Is(err, port.ErrNotFound) {
			return nil
		}
		return err
	})...)
	wantObject(t, b, "records/same", data)
}

func objectsUpdate(t *testing.T, b port.Backend) {
	const key = "ledger/checkpoint"
	refusal := errors.New("refused")
	update := func(want, next []byte, failure error) {
		t.Helper()
		seen := []byte("change was not called")
		err := b.Objects.Update(t.Context(), key, func(current []byte) ([]byte, error) {
			seen = current
			return next, failure
		})
		wantError(t, err, failure)
		wantBytes(t, seen, want)
		if (seen == nil) != (want == nil) {
			t.Fatalf("current is %#v, want %#v", seen, want)
		}
	}
	update(nil, nil, nil)
	update(nil, []byte("lost"), refusal)
	wantNoObject(t, b, key)
	update(nil, []byte("first"), nil)
	update([]byte("first"), nil, nil)
	update([]byte("first"), []byte("lost"), refusal)
	update([]byte("first"), []byte("lost"), port.ErrConflict) // no cue to try again
	update([]byte("first"), []byte{}, nil)
	update([]byte{}, []byte("last"), nil)
	wantObject(t, b, key, []byte("last"))
	if listed := collect(t, b.Objects.List(t.Context(), "ledger/")); len(listed) != 1 || listed[0].Key != key {
		t.Fatalf("listed %v, want %s alone", listed, key)
	}
}

func objectsUpdateRace(t *testing.T, b port.Backend) {
	must(t, race(func(i int) error {
		return b.Objects.Update(t.Context(), "heads/shared", func(current []byte) ([]byte, error) {
			return append(current, binary(1, i)...), nil
		})
	})...)
	var want []byte
	for i := range racers {
		want = append(want, binary(1, i)...)
	}
	got, err := b.Objects.Get(t.Context(), "heads/shared")
	must(t, err)
	slices.Sort(got)
	wantBytes(t, got, want)
}

func objectsListInOrder(t *testing.T, b port.Backend) {
	// The slash sorts between the dot and the digits, unlike the end of a name.
	keys := []string{"p/10", "p/9", "p/Z", "p/a-b", "p/a.p/1", "p/a/b/c", "p/a/z", "p/a0", "p/a_", "p/a~"}
	for _, key := range slices.Backward(append([]string{"o/a", "p.x", "pp/a"}, keys...)) {
		must(t, b.Objects.Create(t.Context(), key, []byte(key)))
	}
	wantListed(t, b, "p/", keys...)
	wantListed(t, b, "p/a/", "p/a/b/c", "p/a/z")
	wantListed(t, b, "p/a0/")
	wantListed(t, b, "absent/")

	// An iterator that goes on after a break makes the loop panic.
	for listed, err := range b.Objects.List(t.Context(), "p/") {
		must(t, err)
		if listed.Key == "p/a/b/c" {
			break
		}
	}
}

func objectsListPages(t *testing.T, b port.Backend) {
	keys := make([]string, 1001) // S3 lists 1,000 at a time
	for i := range keys {
		keys[i] = fmt.Sprintf("many/%04d", i)
	}
	must(t, race(func(racer int) (err error) {
		for i := racer; i < len(keys) && err == nil; i += racers {
			err = b.Objects.Create(t.Context(), keys[i], []byte(keys[i]))
		}
		return err
	})...)
	wantListed(t, b, "many/", keys...)
}

func objectsDeletePartialTiles(t *testing.T, b port.Backend) {
	const full, unfinished = "ledger/tile/entries/x001/000", "ledger/tile/entries/x001/001"
	kept := []string{
		"ledger/checkpoint", "ledger/tile/0/x001/000.p/1", full, full + ".p/0", full + ".p/256", full + ".p/notes", unfinished + ".p/1",
	}
	others := []string{"commits/000", "commits/000.p/1", "records/ledger/tile/0/000", "records/ledger/tile/0/000.p/1"}
	for _, key := range slices.Concat(kept, others, []string{full + ".p/1", full + ".p/99", full + ".p/255"}) {
		must(t, b.Objects.Create(t.Context(), key, []byte(key)))
	}
	for _, key := range append(others, "", "ledger/checkpoint", "ledger/tile/entries", full+".p/1", full+"/../001") {
		if b.Objects.DeletePartialTiles(t.Context(), key) == nil {
			t.Errorf("%q was taken for a full tile", key)
		}
	}
	wantError(t, b.Objects.DeletePartialTiles(t.Context(), unfinished), port.ErrNotFound)
	for range 2 {
		must(t, b.Objects.DeletePartialTiles(t.Context(), full))
		wantListed(t, b, "ledger/", kept...)
	}
	wantNoObject(t, b, full+".p/1")
	for _, key := range others {
		wantObject(t, b, key, []byte(key))
	}
}

// A slow appender may write a partial tile while another deletes them.
func objectsWriteWhileDeleting(t *testing.T, b port.Backend) {
	const full = "ledger/tile/0/000"
	must(t, b.Objects.Create(t.Context(), full, []byte("full")))
	must(t, race(func(racer int) error {
		return errors.Join(
			b.Objects.Create(t.Context(), fmt.Sprint(full, ".p/", 1+racer%5), []byte("partial")),
			b.Objects.DeletePartialTiles(t.Context(), full))
	})...)
	wantListed(t, b, "ledger/", full)
}
