package faulttest

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const origin = "rollcall/test"

// world is one deployment on a backend in memory. It lives in a synctest bubble,
// so waiting costs nothing, and a call's latency decides the order of events.
type world struct {
	*testing.T
	*history
	*image
	store   port.Backend // beneath every fault
	transit port.Objects
	bedrock port.Objects // beneath even a safeguard that a test removes
	backup  port.Backend // set by the operation of that name
	reader  *pipeline.Pipeline
	born    time.Time
	split   bool // three steps that talk through the queue, as on a stack

	spells   []spell     // faults of gates that last
	receiver *receiver   // nil where nobody is to be told
	runs     []loggedRun // as far as the test has read them
	misdate  bool        // date each run by its end, which is a safeguard removed

	turn  sync.Mutex
	calls map[point]int
	fate  func(point) fate // nil for no faults
	sent  []message
}

// image is a world at rest, from which any number can start.
type image struct {
	docs                     *trusttest.World
	newRoot                  *document.PrivateKey
	contractKeys, ledgerKeys keyring // each with a spare, as after a deployment
	credentials              func(*pipeline.Pipeline) error

	at               time.Time
	objects, uploads map[string][]byte
	rows             map[port.RowKey]port.Row
	past             *history
}

func newImage(t *testing.T) *image {
	docs := trusttest.New(t)
	docs.Populate(2)
	im := &image{docs: docs, newRoot: docs.NewKey(document.Ed25519, "new root"), contractKeys: newKeyring(t), ledgerKeys: newKeyring(t), at: docs.Now, past: newHistory()}
	docs.Signer = must(pipeline.PublicKeys(t.Context(), im.contractKeys))(t)[0]
	_, credentials := challengetest.NewAuthority(t)
	im.credentials = func(p *pipeline.Pipeline) error {
		return p.SetCredentials(context.Background(), docs.Deployment, credentials)
	}
	return im.then(t, func(w *world) {
		w.ok(w.client("setup").submit(docs.Policy(1), docs.Inventory(1), docs.SignedProfile(), docs.Manifest(1)))
	})
}

// run starts a world from the image.
func (im *image) run(t *testing.T, do func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, image: im, history: im.past.clone(), born: time.Now(), calls: map[point]int{}, transit: memory.NewObjects()}
		w.store = memory.New(w.now)
		w.store.ContractKeys, w.store.LedgerKeys = im.contractKeys, im.ledgerKeys.watchedBy(w.history)
		for into, from := range map[port.Objects]map[string][]byte{w.store.Objects: im.objects, w.transit: im.uploads} {
			for key, data := range from {
				w.ok(into.Create(t.Context(), key, data))
			}
		}
		w.ok(w.store.Rows.Put(t.Context(), slices.Collect(maps.Values(im.rows))...))
		for id, owner := range w.claimed {
			w.ok(w.store.Replay.Claim(t.Context(), owner, []port.ReplayID{id}, w.now()))
		}
		w.store.Objects, w.store.Rows, w.store.Replay = optimistic{w.store.Objects}, watchedRows{w.store.Rows, w.history}, watchedReplay{w.store.Replay, w.history}
		w.reader, w.bedrock = w.pipeline(w.store), w.store.Objects
		w.ok(im.credentials(w.reader))
		do(w)
	})
}

// then returns the image of what do leaves.
func (im *image) then(t *testing.T, do func(*world)) *image {
	next := *im
	im.run(t, func(w *world) {
		do(w)
		next.at, next.past, next.objects, next.uploads = w.now(), w.history, w.dump(w.store.Objects), w.dump(w.transit)
		next.rows = must(w.store.Rows.Get(t.Context(), slices.Collect(maps.Keys(w.written))...))(w)
	})
	return &next
}

func (w *world) dump(objects port.Objects) map[string][]byte {
	all := map[string][]byte{}
	for listed, err := range objects.List(w.Context(), "") {
		w.ok(err)
		all[listed.Key] = must(objects.Get(w.Context(), listed.Key))(w)
	}
	return all
}

func (w *world) now() time.Time { return w.at.Add(time.Since(w.born)) }

func (w *world) pipeline(backend port.Backend) *pipeline.Pipeline {
	p := pipeline.New(backend, w.docs.Root.Key(), origin)
	if p.Clock, p.Collect = w.now, w.collect; w.misdate {
		p.Recorder = misdating{p.Recorder}
	}
	return p
}

func (w *world) ok(err error) {
	w.Helper()
	must(0, err)(w)
}

func must[T any](v T, err error) func(testing.TB) T { return trusttest.Must(v, err) }
