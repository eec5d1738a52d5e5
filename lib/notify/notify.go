// Package notify tells people when a deployment's state changes.
package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/record"
)

// Schema is a notification's schema_version.
const Schema = "rollcall.notification.v1"

// The changes that are announced.
const (
	Drift         = "drift"
	Recovered     = "recovered"
	Overdue       = "overdue"
	Expiring      = "expiring"
	OverlapEnding = "overlap_ending"
	AuditFault    = "audit_fault"
	Checkpoint    = "checkpoint" // daily, for an auditor to keep

	// These two are about rollcall serve itself.
	Stalled = "stalled"
	Resumed = "resumed"
)

// Notification is one change. It is sent again if a delivery's outcome is
// unknown, with the same ID.
type Notification struct {
	SchemaVersion string        `json:"schema_version"`
	ID            string        `json:"id"`
	Type          string        `json:"type"`
	Time          document.Time `json:"time"`
	document.Deployment
	Detail       string          `json:"detail"`
	Since        document.Time   `json:"since,omitzero"`
	Status       string          `json:"status,omitzero"`
	Reason       string          `json:"reason,omitzero"`
	Gates        []string        `json:"gates,omitzero"`  // the first few at fault
	Faults       []Fault         `json:"faults,omitzero"` // the same gates with their states, the news first
	FaultCount   int             `json:"fault_count,omitzero"`
	Releases     record.Releases `json:"releases,omitzero"`
	RecordSHA256 string          `json:"record_sha256,omitzero"`
	Checkpoint   string          `json:"checkpoint,omitzero"` // the signed note
}

// Fault is a gate, and the state in which a run found it.
type Fault struct {
	Gate  string `json:"instance_id"`
	State string `json:"state"`
}

// TellsState reports whether the notification says where its deployment stands, so
// that a receiver must get those of one deployment in order.
func (n *Notification) TellsState() bool {
	return n.Type == Drift || n.Type == Recovered || n.Type == Overdue
}

// Sink is somewhere that notifications go.
type Sink interface {
	// Name tells sinks apart, so that a failing one does not repeat the others.
	Name() string
	Notify(ctx context.Context, n *Notification) error
}

// BusyError is a receiver that asks for a pause before anything more is sent.
type BusyError struct {
	Err  error
	Wait time.Duration
}

func (e *BusyError) Error() string { return e.Err.Error() }
func (e *BusyError) Unwrap() error { return e.Err }

// ErrNotTaken marks a failure that says nothing of other notifications: the receiver
// refused this one's content, or was sent it and did not answer in time.
var ErrNotTaken = errors.New("this notification was not taken")

// Text words the notification for a person. Names are quoted, as gates choose them.
func (n *Notification) Text() string {
	text := "rollcall: " + strings.ReplaceAll(n.Type, "_", " ")
	if n.Deployment != (document.Deployment{}) {
		text += ": " + n.String()
	}
	if n.Status != "" {
		text += fmt.Sprintf(" is %s (%s)", n.Status, n.Reason)
	}
	lines := []string{text + ". " + n.Detail}
	for _, fault := range n.Faults {
		lines = append(lines, fmt.Sprintf("%q: %s", fault.Gate, document.Visible(fault.State)))
	}
	text = strings.Join(lines, "\n")
	if len(n.Faults) == 0 && len(n.Gates) > 0 { // it was stored with no states
		text += "\nGates: " + strings.Trim(fmt.Sprintf("%q", n.Gates), "[]")
	}
	if more := n.FaultCount - len(n.Faults); more > 0 {
		text += fmt.Sprintf("\nand %d more", more)
	}
	if n.Releases.Overlapping() {
		text += "\nGates by release: " + document.Visible(n.Releases.String())
	}
	if n.RecordSHA256 != "" {
		text += "\nEvidence: rollcall evidence show " + n.RecordSHA256
	}
	if n.Checkpoint != "" {
		text += "\n\n" + n.Checkpoint
	}
	return text
}
