package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// A notification is first written into the watch, together with the change of state,
// so that neither exists without the other. It is then handed over to the outbox,
// which has a row for each notification and sink and so can hold any number.
const outboxPartition = "outbox"

// letter is a notification that a sink has yet to take.
type letter struct {
	document.Open `json:"-"`

	Notification notify.Notification `json:"notification"`
	Posted       document.Time       `json:"posted,omitzero"` // its place in the order
	Taken        []string            `json:"taken,omitzero"`  // sinks that need no copy

	Failures int           `json:"failures,omitzero"`
	Failure  string        `json:"failure,omitzero"` // the last one's cause
	Aside    document.Time `json:"aside,omitzero"`   // once set, it holds up no other, and is next tried then

	key  port.RowKey
	done bool // in this round
}

func (w *watch) post(n *notify.Notification) {
	next := w.Posted.Instant().Add(time.Millisecond)
	if w.Posted = n.Time; n.Time.Instant().Before(next) {
		w.Posted = document.TimeOf(next)
	}
	w.Outbox = append(w.Outbox, letter{Notification: *n, Posted: w.Posted})
}

func (l *letter) row() (port.Row, error) {
	value, err := document.Canonical(l)
	return port.Row{RowKey: l.key, Value: value}, err
}

// handOver moves letters from a watch to the outbox. A crash halfway repeats them.
func (s *Service) handOver(ctx context.Context, d document.Deployment, letters []letter) error {
	if len(letters) == 0 {
		return nil
	}
	rows, moved := map[port.RowKey]port.Row{}, map[string]bool{}
	for _, l := range letters {
		n := &l.Notification
		moved[n.ID] = true
		for _, sink := range s.Sinks {
			l.key = port.RowKey{Partition: outboxPartition, Sort: fmt.Sprintf("%s/%015d/%s", sink.Name(), cmp.Or(l.Posted, n.Time).Instant().UnixMilli(), n.ID)}
			row, err := l.row()
			if err != nil {
				return err
			}
			if !slices.Contains(l.Taken, sink.Name()) {
				rows[l.key] = row
			}
		}
	}
	if err := s.Rows.Put(ctx, slices.Collect(maps.Values(rows))...); err != nil {
		return fmt.Errorf("posting notifications: %w", err)
	}
	s.posted.Store(true)
	return watches.update(ctx, s.Rows, d, func(w *watch) error {
		w.Outbox = slices.DeleteFunc(w.Outbox, func(l letter) bool { return moved[l.Notification.ID] })
		return nil
	})
}

// waiting returns a sink's letters in the order of posting, or every sink's for the empty name.
// A damaged row is returned as a letter that says so, since it may have been an alert.
func waiting(ctx context.Context, rows port.Rows, sink string, limit int) ([]*letter, error) {
	r := port.Range{Partition: outboxPartition, Limit: limit}
	if sink != "" {
		r.From, r.To = sink+"/", sink+"/~"
	}
	var letters []*letter
	for row, err := range rows.Query(ctx, r) {
		if err != nil {
			return nil, fmt.Errorf("reading the outbox: %w", err)
		}
		l := new(letter)
		if document.Decode(row.Value, l) != nil {
			*l = letter{Notification: notify.Notification{
				SchemaVersion: notify.Schema, ID: record.AttemptIDFor(row.Sort), Type: notify.AuditFault, Time: document.TimeOf(time.Now()),
				Detail: "A notification was damaged while it waited. Run rollcall status.",
			}}
		}
		l.key, letters = row.RowKey, append(letters, l)
	}
	return letters, nil
}

// Backlog is what one sink has yet to take.
type Backlog struct {
	Sink    string
	Waiting int
	Oldest  time.Time
	Failure string // why a delivery failed, while that notification waits
}

// Backlogs returns the sinks that have notifications waiting. It only reads.
func Backlogs(ctx context.Context, rows port.Rows) ([]Backlog, error) {
	letters, err := waiting(ctx, rows, "", 0)
	var all []Backlog
	for _, l := range letters {
		sink, _, _ := strings.Cut(l.key.Sort, "/")
		if len(all) == 0 || all[len(all)-1].Sink != sink {
			all = append(all, Backlog{Sink: sink, Oldest: l.Notification.Time.Instant()})
		}
		b := &all[len(all)-1]
		b.Waiting, b.Failure = b.Waiting+1, cmp.Or(b.Failure, l.Failure)
	}
	return all, err
}

// patience is how long a notification may wait its turn before that is a fault.
const patience = 10 * time.Minute

// Stuck reports whether delivery has failed, or has fallen far behind.
func (b Backlog) Stuck(now time.Time) bool { return b.Failure != "" || now.Sub(b.Oldest) > patience }
