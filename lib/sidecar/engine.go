package sidecar

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
)

// Document is what an engine is given. Its policy must deny unless the state is
// ACTIVE and valid_until is ahead. In any other state there is no contract.
type Document struct {
	State      gate.State     `json:"state"`
	ValidUntil int64          `json:"valid_until,omitzero"` // in seconds since 1970
	Contract   jsontext.Value `json:"contract,omitzero"`
}

// Engine is a policy engine in another process. Both methods must return once
// ctx ends.
type Engine interface {
	// Load offers the engine a Document, which it may take up later.
	Load(ctx context.Context, document []byte) error

	// Report asks the engine what it holds. If the engine is not there to be
	// asked, the error wraps gate.ErrNoEngine.
	Report(ctx context.Context) (Report, error)
}

// Report is an engine's own account of what it holds.
type Report struct {
	Loaded        jsontext.Value `json:"loaded"` // the Document in any spelling; null or unset for none
	PolicyVersion string         `json:"policy_version"`
}

// holding is a Report, made comparable.
type holding struct {
	gate.Loaded
	digest     string // of the whole document; empty for none
	state      gate.State
	validUntil int64
}

func (r Report) holding() holding {
	if canonical, err := document.Canonical(r.Loaded); err == nil {
		r.Loaded = canonical
	}
	h := holding{Loaded: gate.Loaded{PolicyVersion: r.PolicyVersion}, digest: digestOf(r.Loaded)}
	var held Document
	_ = json.Unmarshal(r.Loaded, &held) // the digest gives away a document of another shape
	h.ContractSHA256, h.state, h.validUntil = digestOf(held.Contract), held.State, held.ValidUntil
	return h
}

func digestOf(value jsontext.Value) string {
	if len(value) == 0 || value.Kind() == 'n' {
		return ""
	}
	return document.Digest(value)
}

// withdrawnAs returns the state if the engine holds a withdrawal, with nothing added to it.
func (h holding) withdrawnAs() gate.State {
	if h.digest != withdrawal(h.state).digest {
		return ""
	}
	return h.state
}

var errLapsed = errors.New("the engine's lease has run out")

func (h holding) checkLease(now time.Time) error {
	if h.ContractSHA256 != "" && h.validUntil <= now.Unix() {
		return errLapsed
	}
	return nil
}
