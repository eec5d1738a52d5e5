package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// reserve claims the run's nonces. The run's row is written first, so that every
// reserved nonce ends in a record even if this process dies.
func (r *run) reserve(ctx context.Context) (verdict, bool) {
	challenges := r.record.Run.Challenges
	if err := r.announce(ctx); err != nil {
		return errorOf(ReasonReplayStore, err), false
	}
	ids := make([]port.ReplayID, len(challenges))
	for i, c := range challenges {
		ids[i] = r.replayID("nonce", c.Nonce)
	}
	taken, err := r.claim(ctx, ids)
	if err != nil {
		return errorOf(ReasonReplayStore, fmt.Errorf("reserving the nonce: %w", err)), false
	}
	for i, id := range ids {
		if challenges[i].Disposition = record.Reserved; taken[id] {
			challenges[i].Disposition = record.Replayed
		}
	}
	return verdict{readback.Fail, readback.ReasonReplay, "the challenge's nonce had been used before"}, len(taken) == 0
}

func (r *run) announce(ctx context.Context) error {
	policy := r.state.Policy
	longest := (policy.Readback.ConnectTimeout + policy.Readback.ReadTimeout).Duration() + 3*policy.ReplayTimeout()
	r.row = runKey(r.now().Add(longest+2*recordingTime), r.record.AttemptID)

	// The admission names the documents and the gates, which may not fit in a row.
	stub := *r.record
	stub.Status, stub.Documents = string(readback.Error), nil
	stub.Time = document.TimeOf(r.now()) // it is about to ask, so a later run outranks this record
	stub.Run = &record.Run{Challenges: r.record.Run.Challenges, StartedAt: r.record.Run.StartedAt, JTIs: record.Unknown}
	value, err := document.Canonical(stub)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, policy.ReplayTimeout())
	defer cancel()
	return r.Rows.Put(ctx, port.Row{RowKey: r.row, Value: value})
}

// consume claims the JTIs of a would-be pass. A partial claim is never a pass.
func (r *run) consume(ctx context.Context) verdict {
	run := r.record.Run
	ids := make([]port.ReplayID, len(run.Readbacks))
	for i, proof := range run.Readbacks {
		ids[i] = r.replayID("jti", proof.JTI)
	}
	taken, err := r.claim(ctx, ids)
	if err != nil {
		run.JTIs = record.Unknown
		return errorOf(ReasonReplayStore, fmt.Errorf("consuming the JTIs: %w", err))
	}
	if len(taken) == 0 {
		run.JTIs = record.Consumed
		return verdict{status: readback.Pass, reason: readback.ReasonComplete}
	}
	run.JTIs = record.Replayed
	for i, proof := range run.Readbacks {
		if taken[ids[i]] {
			run.Invalid = append(run.Invalid, readback.InvalidToken{
				Index: proof.Index, Instance: proof.Instance, TokenSHA256: proof.TokenSHA256,
				Reason: readback.ReplayedJTI, Detail: "an earlier run accepted its jti",
			})
		}
	}
	return verdict{readback.Fail, readback.ReasonReplay, run.Summary(len(run.Expected))}
}

func (r *run) replayID(kind, value string) port.ReplayID {
	return port.ReplayIDOf(kind, r.state.Inventory.Issuer, value)
}

// claim returns the ids that another run has, which are none on success.
func (r *run) claim(ctx context.Context, ids []port.ReplayID) (map[port.ReplayID]bool, error) {
	policy := r.state.Policy
	ctx, cancel := context.WithTimeout(ctx, policy.ReplayTimeout())
	defer cancel()
	err := r.Replay.Claim(ctx, r.record.AttemptID, ids, r.now().Add(policy.ReplayRetention()))
	replay, ok := errors.AsType[*port.ReplayError](err)
	if !ok || len(replay.Taken) == 0 {
		return nil, err
	}
	taken := make(map[port.ReplayID]bool, len(replay.Taken))
	for _, id := range replay.Taken {
		taken[id] = true
	}
	return taken, nil
}
