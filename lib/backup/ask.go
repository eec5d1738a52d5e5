package backup

import (
	"context"
	"errors"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/trust"
)

// ErrGateKnowsMore stops a restore whose gates' files were copied before a revocation.
var ErrGateKnowsMore = errors.New("no file that was given has that revocation, so the restore would undo it")

// askGates runs each deployment once, before any gate can see the restored store. A file does
// not show how old it is, but a running gate says in its readback that it has seen a revocation.
// Any other fault is expected while a store is down, and stops nothing.
func askGates(ctx context.Context, restored *pipeline.Pipeline,
	collect func(context.Context, challenge.Request) (*challenge.Reply, error), deployments []operate.Resumed,
) error {
	restored.Collect = collect
	return fanout.Each(ctx, len(deployments), func(ctx context.Context, i int) error {
		d := deployments[i].Deployment
		result := restored.Verify(ctx, pipeline.Request{Deployment: d, Trigger: "restore"})
		if len(result.Revoked) > 0 || result.Reason == string(trust.KeyRevoked) {
			return nil
		}
		for _, difference := range result.Differences {
			if difference.Field == "contract_state" && difference.Observed == string(trust.GateRevoked) {
				return refusef("gate %s of %s says that its contract is revoked, and %w", document.Quote(difference.Instance), d, ErrGateKnowsMore)
			}
		}
		return ctx.Err()
	})
}
