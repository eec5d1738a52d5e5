package service

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func TestRunsKeepTheirSlotsOnceTheBudgetOfMemoryIsSpent(t *testing.T) {
	for gates, fit := range map[int]int64{3: 3912, 1000: 246, 100_000: 2} {
		synctest.Test(t, func(t *testing.T) {
			answer := make(chan struct{})
			collect := yieldingSlots(func(context.Context, challenge.Request) (*challenge.Reply, error) {
				<-answer
				return &challenge.Reply{}, nil
			})
			// The second round shows that the first gave the whole budget back.
			for range 2 {
				var freed atomic.Int64
				held := make([]*slot, fit+5)
				for i := range held {
					held[i] = &slot{free: func() { freed.Add(1) }}
					go collect(context.WithValue(t.Context(), slotKey{}, held[i]), challenge.Request{Gates: gates}) //nolint:errcheck // it cannot fail
				}
				time.Sleep(time.Second)
				documenttest.WantEqual(t, "slots given up", freed.Load(), fit)
				for range held {
					answer <- struct{}{}
				}
				synctest.Wait()
				for _, p := range held {
					p.release()
				}
				documenttest.WantEqual(t, "slots freed in the end", freed.Load(), int64(len(held)))
			}
		})
	}
}
