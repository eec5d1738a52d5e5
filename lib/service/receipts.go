package service

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// A receipt is a row that stands from when a step leaves records in its inbox until the
// ledger has them. Without it they would be lost with their message, if that were
// purged or became a dead letter.
type receipt struct {
	Time    document.Time `json:"time"`
	Records []string      `json:"records"`
}

const (
	// receiptPatience is how long a message may take before a tick does its work.
	receiptPatience = 3 * time.Minute

	// Each tick logs stranded records in batches of this size, for this long at most.
	strandedBatch = 100
	strandedTime  = 10 * time.Second

	// receiptLifetime is how long a stack's transit bucket keeps a record.
	receiptLifetime = 30 * 24 * time.Hour
)

func receiptsOf(step port.Topic) table[receipt] { return table[receipt]("receipts/" + step) }

func (d delivery) receiptKey() port.RowKey {
	return port.RowKey{Partition: string(receiptsOf(d.From)), Sort: d.Records[0]}
}

func (d delivery) hasReceipt() bool { return mayRecord[d.From] != nil && len(d.Records) > 0 }

// leaveReceipt fails no run, since the message still carries its record while the rows are down.
func (s *Service) leaveReceipt(ctx context.Context, message delivery) {
	if !message.hasReceipt() {
		return
	}
	value, err := document.Canonical(receipt{document.TimeOf(s.Clock()), message.Records})
	if err == nil {
		err = s.Rows.Put(ctx, port.Row{RowKey: message.receiptKey(), Value: value})
	}
	if err != nil {
		s.Log.ErrorContext(ctx, "leaving a receipt", "error", err)
	}
}

// settleReceipts follows a batch for the evidence step. After a tick it also logs the
// records whose messages have not come. Whatever fails here, the next tick tries again.
func (s *Service) settleReceipts(ctx context.Context, bodies [][]byte, errs []error) {
	s.dropReceipts(ctx, bodies, errs)
	if !s.ticked.Swap(false) {
		return
	}
	began := s.Clock()
	stranded, err := strandedReceipts(ctx, s.Rows, began)
	for batch := range slices.Chunk(stranded, strandedBatch) {
		if s.Clock().Sub(began) > strandedTime {
			break
		}
		bodies := make([][]byte, len(batch))
		for i, r := range batch {
			bodies[i] = r.body
		}
		errs := s.handleEvidence(ctx, bodies)
		err = document.First(append(errs, err)...)
		for i, r := range batch {
			if began.Sub(r.since.Instant()) > receiptLifetime {
				errs[i] = nil // its records have expired, so no later try can do better
			}
		}
		s.dropReceipts(ctx, bodies, errs)
	}
	if err != nil {
		s.Log.ErrorContext(ctx, "logging records whose messages have not come", "error", err)
	}
}

func (s *Service) dropReceipts(ctx context.Context, bodies [][]byte, errs []error) {
	fanout.All(len(bodies), func(i int) {
		var message delivery
		if errs[i] != nil || document.Decode(bodies[i], &message) != nil || !message.hasReceipt() {
			return
		}
		if err := s.Rows.Delete(ctx, message.receiptKey()); err != nil {
			s.Log.ErrorContext(ctx, "deleting a receipt", "error", err)
		}
	})
}

// strandedMessage is a message for the evidence step, made again from its receipt.
type strandedMessage struct {
	since document.Time
	body  []byte
}

// strandedReceipts returns the messages that are overdue, oldest first.
func strandedReceipts(ctx context.Context, rows port.Rows, now time.Time) (stranded []strandedMessage, err error) {
	for _, step := range slices.Sorted(maps.Keys(mayRecord)) {
		receipts, err := receiptsOf(step).all(ctx, rows)
		if err != nil {
			return nil, err
		}
		for _, r := range receipts {
			if len(r.Records) == 0 || now.Sub(r.Time.Instant()) < receiptPatience {
				continue
			}
			body, err := document.Canonical(delivery{From: step, Records: r.Records})
			if err != nil {
				return nil, err
			}
			stranded = append(stranded, strandedMessage{r.Time, body})
		}
	}
	slices.SortFunc(stranded, func(a, b strandedMessage) int { return a.since.Instant().Compare(b.since.Instant()) })
	return stranded, nil
}

// Stranded counts the deliveries of records that are overdue for the ledger.
func Stranded(ctx context.Context, rows port.Rows, now time.Time) (count int, oldest document.Time, err error) {
	stranded, err := strandedReceipts(ctx, rows, now)
	if len(stranded) == 0 {
		return 0, "", err
	}
	return len(stranded), stranded[0].since, nil
}
