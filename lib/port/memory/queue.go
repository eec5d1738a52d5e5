package memory

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// Queue is a port.Queue.
type Queue struct {
	now      func() time.Time
	mu       sync.Mutex
	messages []*message
	dead     []*message
}

type message struct {
	port.Message
	topic      port.Topic
	visible    time.Time
	deliveries int
}

// Send implements port.Queue.
func (q *Queue) Send(ctx context.Context, topic port.Topic, body []byte, delay time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = append(q.messages, &message{Message: port.Message{Body: bytes.Clone(body)}, topic: topic, visible: q.now().Add(delay)})
	return ctx.Err()
}

// Receive implements port.Queue.
func (q *Queue) Receive(ctx context.Context, topic port.Topic, lease time.Duration) ([]port.Message, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var received []port.Message
	now := q.now()
	q.messages = slices.DeleteFunc(q.messages, func(m *message) (dead bool) {
		if m.topic != topic || m.visible.After(now) || len(received) == port.MaxReceived {
			return false
		}
		if m.deliveries == port.MaxDeliveries {
			q.dead = append(q.dead, m)
			return true
		}
		m.Receipt, m.visible, m.deliveries = rand.Text(), now.Add(lease), m.deliveries+1
		received = append(received, m.Message)
		return false
	})
	return received, ctx.Err()
}

// Ack implements port.Queue.
func (q *Queue) Ack(ctx context.Context, _ port.Topic, receipt string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = slices.DeleteFunc(q.messages, func(m *message) bool { return m.Receipt == receipt })
	return ctx.Err()
}

// DeadLetters implements port.Queue.
func (q *Queue) DeadLetters(ctx context.Context, topic port.Topic) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(q.dead), func(m *message) bool { return m.topic != topic })), ctx.Err()
}

// Next returns when a message next becomes visible, or limit if that is sooner.
func (q *Queue) Next(limit time.Time) time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range q.messages {
		if m.visible.Before(limit) {
			limit = m.visible
		}
	}
	return limit
}
