package service

import (
	"context"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// Limits on Run. A message outlives its lease only to be handled twice.
const (
	maxInFlight  = 256 // for each topic
	lease        = 5 * time.Minute
	maxTickPause = 5 * time.Second
	idlePause    = 200 * time.Millisecond
)

// Run ticks and handles all three topics in this process, until ctx ends. Work in
// hand then has grace to finish; a run that is cut short is recorded as such.
// beat is told the outcome of each tick, and of progress in a long one.
func (s *Service) Run(ctx context.Context, grace time.Duration, beat func(error)) {
	work, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	var running sync.WaitGroup
	for _, topic := range []port.Topic{port.Materialize, port.Verify, port.Evidence} {
		running.Go(func() { s.consume(ctx, work, topic, &running) })
	}
	running.Go(func() {
		for ctx.Err() == nil {
			start := time.Now()
			err := s.tick(work, func() {
				if time.Since(start) > s.TickPeriod {
					beat(nil) // catching up on a large fleet is long work, and no fault
				}
			})
			if beat(err); err != nil {
				s.Log.Error("tick failed", "error", err)
			}
			// A tick reads every deployment's rows, so a large fleet's are spaced out.
			took := time.Since(start)
			_ = sleep(ctx, max(s.TickPeriod-took, min(9*took, maxTickPause)))
		}
	})
	<-ctx.Done()
	defer time.AfterFunc(grace, cutShort).Stop()
	running.Wait()
}

// consume gives each message its own goroutine, so one slow collector delays no other.
func (s *Service) consume(ctx, work context.Context, topic port.Topic, running *sync.WaitGroup) {
	slots := make(chan struct{}, maxInFlight)
	for ctx.Err() == nil {
		messages, err := s.Queue.Receive(work, topic, lease)
		if err != nil {
			s.Log.Error("receiving failed", "topic", topic, "error", err)
			_ = sleep(ctx, s.TickPeriod)
		} else if len(messages) == 0 {
			_ = sleep(ctx, idlePause)
		}
		for _, message := range messages {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				err := s.Handle(work, topic, message.Body)[0]
				if err == nil {
					err = s.Queue.Ack(context.WithoutCancel(work), topic, message.Receipt)
				}
				if err != nil {
					s.Log.Error("message failed", "topic", topic, "error", err)
				}
			})
		}
	}
}
