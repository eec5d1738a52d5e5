package service

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rollcall/rollcall/lib/challenge"
)

// A run whose collector is slow gives up its slot, and takes a share of a budget of memory
// instead. So collectors that hang delay no other run, until that budget is spent.
const (
	slowCollector = 100 * time.Millisecond

	waitingBytes = 512 << 20
	bytesPerRun  = 128 << 10 // its goroutines, its connection and its documents
	bytesPerGate = 2 << 10   // the gate's place in the inventory, and its token in the reply
)

// slot is one message's place among those in hand.
type slot struct {
	mu      sync.Mutex
	free    func()
	waiting bool // it has been exchanged for a share of the budget
}

type slotKey struct{}

func (p *slot) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free()
}

// exchange waits for a share of the budget, unless ctx ends first. The run keeps
// that share until it is recorded, since it keeps its memory as long.
func (p *slot) exchange(ctx context.Context, budget *semaphore.Weighted, share int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.waiting && budget.Acquire(ctx, share) == nil {
		p.free()
		p.free, p.waiting = func() { budget.Release(share) }, true
	}
}

type collectFunc = func(context.Context, challenge.Request) (*challenge.Reply, error)

// yieldingSlots is collect for runs whose context carries their slot.
func yieldingSlots(collect collectFunc) collectFunc {
	budget := semaphore.NewWeighted(waitingBytes)
	return func(ctx context.Context, request challenge.Request) (*challenge.Reply, error) {
		if held, ok := ctx.Value(slotKey{}).(*slot); ok {
			asking, answered := context.WithCancel(ctx)
			defer answered()
			share := bytesPerRun + int64(request.Gates)*bytesPerGate
			defer time.AfterFunc(slowCollector, func() { held.exchange(asking, budget, share) }).Stop()
		}
		return collect(ctx, request)
	}
}
