package backup

import (
	"context"
	"errors"

	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

func pipelineOf(s *embedded.Store) *pipeline.Pipeline {
	return pipeline.New(s.Backend, s.Root, s.LedgerOrigin)
}

// Take makes a backup of a store in dir, or brings the one that is there up to date.
func Take(ctx context.Context, store *embedded.Store, dir string) (_ *Copied, err error) {
	to, err := store.BeginBackup(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	copied, err := Copy(ctx, pipelineOf(store), to.Backend, to.CopySecrets)
	if err != nil {
		return nil, err
	}
	return copied, to.FinishBackup()
}

// Restore makes a store in dir from a backup, or from any other copy of a store, which it
// leaves as it is. dir gets the whole store, or none of it.
func Restore(ctx context.Context, from *embedded.Store, dir string, r Request) (_ *Restored, err error) {
	draft, err := from.BeginRestore(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Discard(), draft.Close()) }()
	if _, err := Copy(ctx, pipelineOf(from), draft.Backend, draft.CopySecrets); err != nil {
		return nil, err
	}
	restored, err := Resume(ctx, pipelineOf(draft.Store), r)
	if err != nil {
		return nil, err
	}
	return restored, draft.Install(restored.Origin)
}
