package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/trust"
)

// Trust is what an auditor obtained apart from the evidence. The first root and
// any one ledger key are enough, since root documents lead from them to the rest.
type Trust struct {
	Roots, LedgerKeys []document.Key
	Saved             []byte // optional: a checkpoint that the log must extend

	// AcceptLoss lets Saved pass although a restore has lost some of its leaves, as long
	// as that restore cites a checkpoint that covers them.
	AcceptLoss bool

	// ContractKeys are the store's own, each named by its thumbprint. Without them, a head
	// that no key of the policy signed is a fault that says that it could not be checked.
	ContractKeys []document.Key
}

func (t Trust) check() error {
	if len(t.Roots) == 0 || len(t.LedgerKeys) == 0 {
		return errors.New("an audit needs a root key and a ledger key")
	}
	return nil
}

// Report is the outcome of an audit. The evidence is sound if FaultCount is 0,
// which it never is for an audit that did not finish.
type Report struct {
	// These are zero unless a ledger key signed the checkpoint.
	Origin     string `json:"origin"`
	Size       int64  `json:"size"`
	Root       string `json:"root"`
	Checkpoint string `json:"checkpoint"` // the signed note, for the auditor to keep

	// SavedSize is the size of the saved checkpoint, once the log is shown to extend it.
	SavedSize *int64 `json:"saved_size,omitzero"`

	// Restores are those that the log has been through, oldest first.
	Restores Restores `json:"restores,omitzero"`

	// SavedLost is set, in place of SavedSize, where Trust.AcceptLoss let the saved checkpoint pass.
	SavedLost bool `json:"saved_lost,omitzero"`

	// RootVersion is the newest root document in the evidence, or 0.
	RootVersion int64 `json:"root_version,omitzero"`

	Leaves     int64 `json:"leaves"`
	Records    int64 `json:"records"`
	Admissions int64 `json:"admissions"`

	// A sound bundle has these. Period is what it proves for all its deployments.
	Period      *Period    `json:"period,omitzero"`
	Deployments []Coverage `json:"deployments,omitzero"`

	Faults     []ledger.Fault `json:"faults"` // the first ledger.MaxFaults
	FaultCount int            `json:"fault_count"`
}

// Period is a half-open span of logged_at from which no leaf is missing.
type Period struct {
	Since document.Time `json:"since,omitzero"` // absent: from the beginning
	Until document.Time `json:"until"`
}

// Coverage is what a bundle holds of one deployment, within the period proved.
type Coverage struct {
	document.Deployment
	Period
	Leaves   int64            `json:"leaves"`
	Statuses map[string]int64 `json:"statuses"` // leaves by status
}

func faultf(where, format string, args ...any) error {
	return &ledger.Fault{Where: where, What: fmt.Sprintf(format, args...)}
}

// at places err, if there is one, unless it has a place already.
func at(where string, err error) error {
	if _, placed := errors.AsType[*ledger.Fault](err); placed || err == nil {
		return err
	}
	return faultf(where, "%v", err)
}

func atLeaf(index int64) string { return fmt.Sprintf("leaf %d", index) }

// note lists err, if there is one. Many records may stumble on one damaged object.
func (r *Report) note(where string, err error) {
	fault, ok := errors.AsType[*ledger.Fault](at(where, err))
	if !ok || slices.Contains(r.Faults, *fault) {
		return
	}
	if r.FaultCount++; len(r.Faults) < ledger.MaxFaults {
		r.Faults = append(r.Faults, *fault)
	}
}

// unfinished keeps a caller who overlooks the error from seeing a clean report.
func (r *Report) unfinished(err error) (*Report, error) {
	r.note("audit", fmt.Errorf("did not finish: %w", err))
	return r, err
}

func (r *Report) describe(c ledger.Checkpoint) {
	r.Origin, r.Size, r.Root, r.Checkpoint = c.Origin, c.Size, c.Root.String(), string(c.Note)
}

const atSaved = "saved checkpoint"

// checkSaved holds the checkpoint to the one that the auditor kept, if any.
func (r *Report) checkSaved(t Trust, c ledger.Checkpoint, prove func(older ledger.Checkpoint) (tlog.TreeProof, error)) {
	if t.Saved == nil {
		return
	}
	var proof tlog.TreeProof
	older, err := ledger.OpenCheckpoint(t.Saved, t.LedgerKeys...)
	if errors.As(err, new(*note.UnverifiedNoteError)) {
		err = errors.New("is another log's: its first line is not " + document.Quote(c.Origin))
		if origin, _, _ := bytes.Cut(t.Saved, []byte("\n")); trust.FirstOrigin(string(origin)) == trust.FirstOrigin(c.Origin) {
			err = errors.New("is signed by a ledger key that this log does not list: the log may be a copy from before that key was rotated in, and has then lost all that came later")
		}
	}
	if err == nil && !r.Restores.keep(older, c.Origin) {
		err = r.Restores.explainLoss(older, t.AcceptLoss)
		r.note(atSaved, err)
		r.SavedLost = err == nil
		return
	}
	if err == nil {
		older = continued(older, c.Origin)
		proof, err = prove(older)
	}
	if err == nil {
		err = c.CheckConsistency(older, proof)
	}
	if r.note(atSaved, err); err == nil {
		r.SavedSize = &older.Size
	}
}
