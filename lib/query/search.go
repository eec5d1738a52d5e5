package query

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
)

// Row is a leaf with its place in the log.
type Row struct {
	Index int64 `json:"index"`
	ledger.Leaf
}

// RowOf shows a leaf's index.
func RowOf(leaf ledger.Leaf) Row { return Row{leaf.Index, leaf} }

// Search is a checked set of terms, on one store.
type Search struct {
	p      *pipeline.Pipeline
	terms  Terms
	filter ledger.Filter
}

// NewSearch checks the terms. Its error is an *InputError.
func NewSearch(p *pipeline.Pipeline, terms Terms) (*Search, error) {
	filter, err := terms.filter(p.Clock())
	return &Search{p, terms, filter}, err
}

// Order is the direction in which the log is read.
type Order bool

// The two orders.
const (
	Oldest Order = false
	Newest Order = true
)

// All yields every match.
func (s *Search) All(ctx context.Context, order Order) Leaves {
	return func(yield func(ledger.Leaf, error) bool) {
		for c, err := range s.candidates(ctx, order, nil) {
			if (c.matches || err != nil) && !yield(c.Leaf, err) {
				return
			}
		}
	}
}

// candidate is a leaf that the index found. Only a signer's may then not match.
type candidate struct {
	ledger.Leaf
	matches bool
}

func (s *Search) candidates(ctx context.Context, order Order, after *int64) iter.Seq2[candidate, error] {
	filter := s.filter
	filter.Descending, filter.After = bool(order), after
	leaves := s.p.Ledger.Leaves(ctx, filter)
	if s.terms.Signer != "" {
		key := &signer{Reader: s.p.Reader(), name: s.terms.Signer, kids: map[place]func() ([]string, error){}}
		return streamed(ctx, leaves, func(ctx context.Context, leaf ledger.Leaf) (candidate, error) {
			signed, err := key.signed(ctx, leaf)
			return candidate{leaf, signed}, err
		})
	}
	return func(yield func(candidate, error) bool) {
		for leaf, err := range leaves {
			if !yield(candidate{leaf, err == nil}, err) {
				return
			}
		}
	}
}

// maxMisses bounds the records that a page reads in vain.
const maxMisses = 500

// Page returns one page of matches. A cursor is a place in the log, so appends
// never make a page repeat or skip a leaf.
func (s *Search) Page(ctx context.Context, order Order, paging Paging) (Page[Row], error) {
	l := list{fmt.Sprintf("%q %v", s.terms, order)}
	after, err := l.index(paging.Cursor)
	if err != nil {
		return Page[Row]{}, err
	}
	var gaveUp string
	page := fill(l, paging.Limit, func(yield func(string, Row) bool) {
		var c candidate
		misses := 0
		for c, err = range s.candidates(ctx, order, after) {
			position := strconv.FormatInt(c.Index, 10)
			if err != nil || c.matches && !yield(position, RowOf(c.Leaf)) {
				return
			}
			if !c.matches {
				misses++
			}
			if misses == maxMisses {
				gaveUp = l.cursor(position)
				return
			}
		}
	})
	page.Next = cmp.Or(page.Next, gaveUp)
	return page, err
}

// Deployments pages the standing of every deployment, in the order of their ids.
func Deployments(ctx context.Context, p *pipeline.Pipeline, paging Paging) (Page[pipeline.Standing], error) {
	l := list{"deployments"}
	after, err := l.position(paging.Cursor)
	if err != nil {
		return Page[pipeline.Standing]{}, err
	}
	standings, err := p.Status(ctx)
	slices.SortFunc(standings, func(a, b pipeline.Standing) int { return strings.Compare(a.ID(), b.ID()) })
	return fill(l, paging.Limit, func(yield func(string, pipeline.Standing) bool) {
		for _, s := range standings {
			if id := s.ID(); id > after && !yield(id, s) {
				return
			}
		}
	}), err
}
