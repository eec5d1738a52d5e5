package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// Front is what commands ask of a backend beyond reading it. A *pipeline.Pipeline
// does the work itself, and a *Client has a running service do it.
type Front interface {
	Submit(ctx context.Context, files []pipeline.File, submitter string) ([]pipeline.Outcome, error)
	Reconcile(ctx context.Context, request pipeline.Request) *pipeline.Result
	Seal(ctx context.Context, d document.Deployment, trigger string) error
}

// Client sends events, and reads the answers from transit and the ledger. It
// needs no key, and no right to write evidence.
type Client struct {
	Reader  *pipeline.Pipeline
	Transit port.Objects
	Send    func(ctx context.Context, e *Event) error

	Patience time.Duration // for each answer
	Poll     time.Duration
}

// Submit implements Front.
func (c *Client) Submit(ctx context.Context, files []pipeline.File, submitter string) ([]pipeline.Outcome, error) {
	notice := &Notice{Submitter: submitter}
	for _, file := range files {
		notice.Files = append(notice.Files, Upload{document.Clip(file.Name, 512), document.Digest(file.Data), file.Force})
	}
	if err := notice.Check(); err != nil {
		return nil, err
	}
	// A private key that was named by mistake must not leave this machine.
	if refusal := pipeline.Screen(files); refusal != nil {
		return []pipeline.Outcome{*refusal}, nil
	}
	for i, file := range files {
		if err := c.Transit.Create(ctx, UploadKey(notice.Files[i].SHA256), file.Data); err != nil {
			return nil, fmt.Errorf("uploading %s: %w", file.Name, err)
		}
	}
	reply, err := c.ask(ctx, ReleaseEvent, notice)
	if err != nil {
		return nil, err
	}
	// The reply does not say which gates stop, since an older client refuses a member that it does not know.
	c.Reader.NoteEffects(ctx, files, reply.Outcomes)
	return reply.Outcomes, nil
}

// Reconcile implements Front. Its result is that of the first run to start after
// the request arrived, and comes from the ledger.
func (c *Client) Reconcile(ctx context.Context, request pipeline.Request) *pipeline.Result {
	r, digest, err := c.await(ctx, VerifyEvent, request.Deployment, record.KindVerification)
	if err == nil {
		return pipeline.ResultOf(r, digest)
	}
	result := &pipeline.Result{Status: readback.Error, Reason: ReasonNoAnswer, Detail: err.Error(), Deployment: request.Deployment}
	if errors.Is(err, errUnknown) {
		result.Reason = pipeline.ReasonUnknownDeployment
	}
	return result
}

// Seal implements Front.
func (c *Client) Seal(ctx context.Context, d document.Deployment, _ string) error {
	_, _, err := c.await(ctx, SealEvent, d, record.KindSeal)
	return err
}

// AwaitRecoveries returns once the evidence step has logged every recovery, as it
// does on each tick. No event asks for one, so whoever can only send events cannot.
func (c *Client) AwaitRecoveries(ctx context.Context) error {
	return c.poll(ctx, "the next tick", func(ctx context.Context) (bool, error) {
		unlogged, err := c.Reader.UnloggedRecoveries(ctx)
		return len(unlogged) == 0, err
	})
}

// ReasonNoAnswer is a client's reason where no run reached the ledger in time.
const ReasonNoAnswer = "no_answer"

var errUnknown = errors.New("nothing has been submitted")

func (c *Client) ask(ctx context.Context, eventType string, notice *Notice) (*Reply, error) {
	notice.RequestID = record.NewAttemptID()
	event, err := NewEvent(eventType, notice)
	if err == nil {
		err = c.Send(ctx, event)
	}
	if err != nil {
		return nil, fmt.Errorf("sending the event: %w", err)
	}
	reply := new(Reply)
	return reply, c.poll(ctx, "materialize to answer request "+notice.RequestID, func(ctx context.Context) (bool, error) {
		data, err := c.Transit.Get(ctx, ReplyKey(notice.RequestID))
		if errors.Is(err, port.ErrNotFound) {
			return false, nil
		}
		return true, document.First(err, document.Decode(data, reply))
	})
}

// await asks for a record of a kind, and waits until the ledger has a fresh one.
func (c *Client) await(ctx context.Context, eventType string, d document.Deployment, kind string) (r *record.Record, digest string, err error) {
	reply, err := c.ask(ctx, eventType, &Notice{AgentID: d.AgentID, Environment: d.Environment})
	if err != nil {
		return nil, "", err
	}
	if reply.Unknown {
		return nil, "", fmt.Errorf("%w for %s", errUnknown, d)
	}
	asked := reply.Time.Instant()
	filter := ledger.Filter{AgentID: d.AgentID, Environment: d.Environment, Kind: kind, Since: asked}
	err = c.poll(ctx, "the "+kind+" to reach the ledger", func(ctx context.Context) (bool, error) {
		for leaf, err := range c.Reader.Ledger.Leaves(ctx, filter) {
			if err == nil {
				r, err = c.Reader.ReadRecord(ctx, leaf.RecordSHA256)
			}
			if digest = leaf.RecordSHA256; err != nil || !r.Start().Before(asked) {
				return true, err
			}
		}
		return false, nil
	})
	return r, digest, err
}

func (c *Client) poll(ctx context.Context, what string, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Patience, fmt.Errorf("gave up after %s; see rollcall doctor", c.Patience))
	defer cancel()
	for {
		ok, err := done(ctx)
		if !ok && err == nil {
			err = sleep(ctx, c.Poll)
		}
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", what, cmp.Or(context.Cause(ctx), err))
		}
		if ok {
			return nil
		}
	}
}
