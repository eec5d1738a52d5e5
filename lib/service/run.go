package service

import (
	"context"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// Limits on Run. A message outlives its lease only to be handled twice.
const (
	maxInFlight  = 256 // for each topic, not counting runs that wait for a slow collector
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
	s.Collect = yieldingSlots(s.Collect)
	var running sync.WaitGroup
	for _, sink := range s.Sinks {
		running.Go(func() { s.announceStalls(ctx, sink) })
	}
	for _, topic := range []port.Topic{port.Materialize, port.Verify, port.Evidence} {
		running.Go(func() { s.consume(ctx, work, topic, &running) })
	}
	running.Go(func() {
		usual := maxTickPause
		for ctx.Err() == nil {
			start := time.Now()
			progress := func() {
				if time.Since(start) > s.TickPeriod {
					beat(nil) // catching up on a large fleet is long work, and no fault
					s.vitals.change(workSchedule, (*vital).completed)
				}
			}
			err := s.vitals.track(workSchedule, func() error { return s.tick(work, progress) })
			if beat(err); err != nil {
				s.Log.Error("tick failed", "error", err)
			}
			// A tick reads every deployment's rows, so a large fleet's are spaced out.
			// The estimate of its cost rises slowly, so that one busy moment delays no submit.
			took := time.Since(start)
			usual = min(took, usual+usual/4+time.Millisecond)
			_ = sleep(ctx, max(s.TickPeriod-took, min(9*usual, maxTickPause)))
		}
	})
	<-ctx.Done()
	defer time.AfterFunc(grace, cutShort).Stop()
	running.Wait()
}

// consume gives each message its own goroutine, so one slow collector delays no other.
func (s *Service) consume(ctx, work context.Context, topic port.Topic, running *sync.WaitGroup) {
	slots, taking := make(chan struct{}, maxInFlight), "take messages for "+string(topic)
	for ctx.Err() == nil {
		var messages []port.Message
		err := s.vitals.track(taking, func() (err error) {
			messages, err = s.Queue.Receive(work, topic, lease)
			return err
		})
		if err != nil {
			s.Log.Error("receiving failed", "topic", topic, "error", err)
			_ = sleep(ctx, s.TickPeriod)
		} else if len(messages) == 0 {
			_ = sleep(ctx, idlePause)
		}
		for _, message := range messages {
			_ = s.vitals.track(taking, func() error { // it cannot fail, but it can wait too long
				slots <- struct{}{}
				return nil
			})
			held := &slot{free: func() { <-slots }}
			running.Go(func() {
				defer held.release()
				err := s.Handle(context.WithValue(work, slotKey{}, held), topic, message.Body)[0]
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
