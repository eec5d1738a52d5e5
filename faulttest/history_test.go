package faulttest

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// history is what happened, as seen from outside rollcall.
type history struct {
	mu       sync.Mutex
	results  []*pipeline.Result   // that a caller was given
	outcomes []pipeline.Outcome   // likewise
	truths   map[string]truth     // by nonce
	asked    map[string]time.Time // by nonce, when the gates were asked
	begun    map[string]time.Time // by attempt, when a run was about to ask
	issued   map[port.ReplayID]bool
	claimed  map[port.ReplayID]string
	signed   map[[32]byte]bool // by a ledger key
	written  map[port.RowKey][]port.Row
}

// truth is how things stood when the gates answered.
type truth struct {
	at        time.Time
	admission int64
	mayPass   bool
	jtis      []string
	behaviors map[string]fault // by gate
}

func newHistory() *history {
	return &history{
		truths: map[string]truth{}, issued: map[port.ReplayID]bool{}, claimed: map[port.ReplayID]string{},
		signed: map[[32]byte]bool{}, written: map[port.RowKey][]port.Row{},
		asked: map[string]time.Time{}, begun: map[string]time.Time{},
	}
}

func (h *history) clone() *history {
	return &history{
		results: slices.Clone(h.results), outcomes: slices.Clone(h.outcomes), truths: maps.Clone(h.truths),
		issued: maps.Clone(h.issued), claimed: maps.Clone(h.claimed), signed: maps.Clone(h.signed), written: maps.Clone(h.written),
		asked: maps.Clone(h.asked), begun: maps.Clone(h.begun),
	}
}

func (h *history) note(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *history) wrote(rows ...port.Row) {
	h.note(func() {
		for _, row := range rows {
			h.written[row.RowKey] = append(slices.Clip(h.written[row.RowKey]), row)
		}
	})
}

// answer returns the gates' reply to a nonce.
func (h *history) answer(docs *trusttest.World, nonce string, newest *trust.Admission, behaviors map[string]fault) (*challenge.Reply, error) {
	var reply readback.ReplyBody
	binding := docs.Binding()
	revoked := slices.ContainsFunc(newest.Revocations, func(r trust.Revoked) bool { return slices.Contains(r.Contracts, binding.ContractSHA256) })
	truth := truth{at: docs.Now, admission: newest.Seq, mayPass: !revoked, behaviors: behaviors}
	defer h.note(func() { h.truths[nonce] = truth })
	for _, name := range docs.Names() {
		claims, key, behavior := docs.Claims(name, nonce, binding), docs.Gates[name], behaviors[name]
		truth.mayPass = truth.mayPass && (behavior == "" || behavior == reusing)
		switch behavior {
		case silent:
			continue
		case stale:
			claims.ContractSHA256 = document.Digest(nil)
		case reusing:
			claims.JTI = "always the same"
		case broken, altered:
			claims.State = string(behavior)
		case forged:
			key = docs.NewKey(document.P256, key.Key().ID)
		case replayed:
			claims.Nonce = "that of an earlier challenge"
		}
		h.note(func() { h.issued[port.ReplayIDOf("jti", docs.Issuer, claims.JTI)] = true })
		truth.jtis = append(truth.jtis, claims.JTI)
		token, err := readback.Sign(key, claims)
		if err != nil {
			return nil, err
		}
		reply.Tokens = append(reply.Tokens, token)
	}
	return challengetest.Reply(reply.Tokens)
}
