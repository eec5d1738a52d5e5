package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/demo"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

type demoCmd struct {
	Dir     string `default:"rollcall-demo" help:"Each run gets a new numbered folder in this one (default: ${default})."`
	History bool   `default:"true" negatable:"" help:"Also simulate three weeks of a fleet, for the console (default: yes)."`
}

var demoGates = []string{"gate-1", "gate-2", "gate-3", "gate-4", "gate-5"}

// tour plays the demo through the real commands. After an error its steps do nothing.
type tour struct {
	*app
	dir      string
	scaffold scaffoldCmd
	fleet    *demo.Fleet
	err      error
}

func (c *demoCmd) Run(a *app) error {
	if a.JSON {
		return usagef("the demo is for people to read, and has no JSON form")
	}
	dir, err := newNumberedFolder(c.Dir)
	if err != nil {
		return err
	}
	a.State, a.Stack = filepath.Join(dir, "state"), ""
	t := &tour{app: a, dir: dir, scaffold: scaffoldCmd{
		deploymentArgs: deploymentArgs{"support-agent", "production"}, Dir: filepath.Join(dir, "deployment"),
	}}
	defer func() {
		if t.fleet != nil {
			t.fleet.Close()
		}
	}()
	history := a.State
	var simulating errgroup.Group
	if c.History {
		history = filepath.Join(dir, "simulated")
		simulating.Go(func() error { return simulate(a.ctx, history) })
	}
	t.play()
	if t.err = document.First(t.err, simulating.Wait()); t.err != nil {
		return fmt.Errorf("the demo went wrong: %s", t.err.Error())
	}
	a.say("")
	a.say("The gates have stopped. The documents are in %s, and the ledger in %s.", t.scaffold.Dir, a.State)
	if c.History {
		a.say("For the console, %s holds %d simulated days of six deployments:", history, demo.HistoryDays)
		a.say("the real pipeline and real signatures, with pretend gates and an earlier clock.")
	}
	steps := []string{a.command("status"), a.command("evidence", "show", "7"), "rollcall inspect " + t.scaffold.in("manifest.signed.json")}
	a.State = history
	a.next(append(steps, a.command("console"))...)
	return nil
}

// simulate uses a store of its own, so that no ledger mixes real runs with pretended ones.
func simulate(ctx context.Context, dir string) error {
	root, err := author.CreateKey(dir+"-root", document.Ed25519, "root")
	if err != nil {
		return err
	}
	store, err := embedded.Init(dir, root.Key())
	if err != nil {
		return err
	}
	_, err = demo.History(ctx, pipeline.New(store.Backend, store.Root, store.LedgerOrigin), root, time.Now())
	return errors.Join(err, store.Close())
}

func (t *tour) play() {
	verify := []string{"verify", t.scaffold.Agent, "--env", t.scaffold.Env}

	t.heading("1. Release 1.0.0 is approved. rollcall signs its contract and publishes it.")
	t.setUp()

	t.heading("2. Five gates check the contract, and each signs its own readback, over mTLS.")
	t.roll("1.0.0", demoGates...)
	t.show(0, verify...)

	t.heading("3. Release 1.1.0 lowers a limit, but the rollout misses gate-3.")
	t.edit("profile.yaml", `"1.0.0"`, `"1.1.0"`, "max_rows: 50", "max_rows: 20")
	t.runAll(t.scaffold.releaseSteps("--no-overlap"))
	t.roll("1.1.0", "gate-1", "gate-2", "gate-4", "gate-5")
	t.show(exitRefused, verify...)

	t.heading("4. gate-3 catches up.")
	t.roll("1.1.0", "gate-3")
	t.show(0, verify...)
	if t.err != nil {
		return
	}
	replay := t.fleet.Capture()

	t.heading("5. gate-5 goes down. Silence is not a pass.")
	t.fleet.Stop("gate-5")
	t.show(exitInsufficient, verify...)

	t.heading("6. The collector covers for it, by replaying the reply that passed in step 4.")
	replay()
	t.show(exitRefused, verify...)

	t.heading("7. In the (synthetic) evaluation of release 1.2.0, a prompt injection worked. It gets no contract.")
	t.refuseRelease()

	t.heading("8. All of it is in the ledger, which anyone with the public keys can audit.")
	t.show(0, "evidence", "list")
	t.show(0, "audit")
}

func (t *tour) setUp() {
	root, s := filepath.Join(t.dir, "root"), &t.scaffold
	t.quietly("keygen", root)
	t.quietly("init", "--root-key", root+".pub")
	t.do(func() error {
		key, err := author.ReadPublicKey(root + ".pub")
		if err == nil {
			t.fleet, err = demo.NewFleet(t.ctx, gate.Config{
				Deployment: s.deployment(), Issuer: author.Issuer(s.deployment()), Roots: []document.Key{key},
				Source: gate.Folder(filepath.Join(t.State, "objects")), StateDir: filepath.Join(t.dir, "gates"),
			})
		}
		return err
	})
	if t.err != nil {
		return
	}
	args := []string{"scaffold", s.Agent, "--env", s.Env, "--dir", s.Dir, "--collector", t.fleet.URL()}
	for _, name := range demoGates {
		public := filepath.Join(t.dir, "gates", name+".pub")
		t.do(func() error { return t.enrol(name, public) })
		args = append(args, "--gate", name+"="+public)
	}
	t.quietly(args...)
	t.runAll(s.steps(root + ".key"))
	t.do(func() error {
		token, err := readToken(s.in("tls/token"))
		if err != nil {
			return err
		}
		return t.fleet.Serve(s.in("tls"), token)
	})
}

// enrol starts a gate, which makes its own key, and saves the public half.
func (t *tour) enrol(name, path string) error {
	g, err := t.fleet.Start(t.ctx, name, "1.0.0")
	if err != nil {
		return err
	}
	jwk := g.Identity().Key
	key, err := jwk.Key()
	if err != nil {
		return err
	}
	return author.CreatePublicKey(path, key)
}

func (t *tour) roll(release string, names ...string) {
	for _, name := range names {
		t.do(func() error {
			g, err := t.fleet.Start(t.ctx, name, release)
			if err != nil {
				return err
			}
			return g.Refresh(t.ctx)
		})
	}
}

// edit replaces pairs of old and new text in one of the deployment's files.
func (t *tour) edit(name string, pairs ...string) {
	t.do(func() error {
		text, err := author.ReadText(t.scaffold.in(name))
		if err != nil {
			return err
		}
		return author.ReplaceBytes(t.scaffold.in(name), []byte(strings.NewReplacer(pairs...).Replace(string(text))), 0o666)
	})
}

// newNumberedFolder lets the demo run again without deleting anything.
func newNumberedFolder(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return "", author.InFile(parent, err)
	}
	for n := 1; ; n++ {
		dir := filepath.Join(parent, number(n))
		if err := os.Mkdir(dir, 0o750); !errors.Is(err, fs.ErrExist) {
			return dir, author.InFile(dir, err)
		}
	}
}
