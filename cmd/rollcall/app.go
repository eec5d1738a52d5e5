package main

import (
	"context"
	"errors"
	"io"
	"os/user"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/service"
)

// app is what every command runs in.
type app struct {
	cli
	ctx    context.Context
	stdout *output
	stderr io.Writer

	ownsProcess bool // it may handle signals, as it may not within a test

	pipeline *pipeline.Pipeline
	stack    *aws.Stack      // nil for the embedded store
	store    *embedded.Store // nil for a stack
	close    func() error
}

func newApp(ctx context.Context, stdout, stderr io.Writer) *app {
	return &app{ctx: ctx, stdout: &output{to: stdout}, stderr: stderr}
}

// open returns the pipeline on the store that the flags select. On a stack it is
// for reading: only the stack's functions may write evidence.
func (a *app) open() (*pipeline.Pipeline, error) {
	if a.pipeline != nil {
		return a.pipeline, nil
	}
	if a.Stack != "" {
		return a.openStack()
	}
	store, err := embedded.Open(a.State)
	if errors.Is(err, embedded.ErrNotProvisioned) {
		return nil, noStoreError(a.State)
	} else if err != nil {
		return nil, err
	}
	if store.Unfinished() {
		a.warn("the last backup into %s did not finish, so an audit may fail; repeat it. A restore uses the last one that did", a.State)
	} else if store.IsBackup {
		a.warn("%s is a backup, and shows nothing of what has happened since it was made", a.State)
	}
	return a.use(store), nil
}

// openWritable is open for a command that changes the store, which a backup refuses.
func (a *app) openWritable() (*pipeline.Pipeline, error) {
	p, err := a.open()
	if err == nil && a.store != nil && a.store.IsBackup {
		return nil, refusef("%s: %w", a.State, embedded.ErrBackup)
	}
	return p, err
}

// noStoreError is a folder that holds no store.
type noStoreError string

func (dir noStoreError) Error() string {
	return string(dir) + " holds no rollcall store; name one with --state or --stack, make a first one with rollcall init, or bring back a lost one with rollcall restore"
}

// front returns what does the work of commands that write evidence.
func (a *app) front() (service.Front, error) {
	p, err := a.openWritable()
	if err != nil {
		return nil, err
	}
	if a.stack != nil {
		return a.stackClient(), nil
	}
	return p, nil
}

func (a *app) use(store *embedded.Store) *pipeline.Pipeline {
	a.store = store
	store.OnWait(func(blocked *port.BlockedError) { a.warn("waiting: %v", blocked) })
	if a.ownsProcess {
		suspendWhenIdle(store)
	}
	a.pipeline, a.close = pipeline.New(store.Backend, store.Root, store.LedgerOrigin), store.Close
	return a.pipeline
}

// sweep is housekeeping that rides on commands that write, where no server does it.
func (a *app) sweep() {
	if a.stack != nil {
		return
	}
	if err := a.pipeline.Sweep(a.ctx); err != nil {
		a.warn("%v", err)
	}
}

// actor names whoever runs the command, in records. Nothing authenticates it.
func actor() string {
	if who, err := user.Current(); err == nil {
		return "cli:" + document.Clip(who.Username, 100)
	}
	return "cli"
}
