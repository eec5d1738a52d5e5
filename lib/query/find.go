package query

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

var (
	indexForm  = regexp.MustCompile(`^\d{1,11}$`)
	digestForm = regexp.MustCompile(fmt.Sprintf(`^[0-9a-f]{%d,64}$`, record.ShortDigest))
)

// Lookup finds a leaf by its index, or by the start of its record's digest. A
// record that no leaf names is not evidence, and is not found.
func Lookup(ctx context.Context, l *ledger.Ledger, name string) (ledger.Leaf, error) {
	name = strings.ToLower(name)
	if indexForm.MatchString(name) {
		index, _ := strconv.ParseInt(name, 10, 64)
		return l.Leaf(ctx, index)
	}
	if !digestForm.MatchString(name) {
		return ledger.Leaf{}, BadInput("record", fmt.Errorf(
			"want a leaf's index, or at least %d hex digits of a record's digest, got %s", record.ShortDigest, document.Quote(name)))
	}
	// Newest first, since people mostly ask about a run that has just ended.
	leaf, found, err := first(l.Leaves(ctx, ledger.Filter{Record: name, Descending: true}))
	if err == nil && !found {
		err = fmt.Errorf("record %s: %w", name, port.ErrNotFound)
	}
	return leaf, err
}

// Open is Lookup, with the leaf's record.
func Open(ctx context.Context, p *pipeline.Pipeline, name string) (ledger.Leaf, *record.Record, error) {
	leaf, err := Lookup(ctx, p.Ledger, name)
	if err != nil {
		return leaf, nil, err
	}
	r, err := p.Reader().Record(ctx, leaf)
	return leaf, r, err
}

// NamesContract says whether ContractDigest takes typed.
func NamesContract(typed string) bool { return checkContract("", strings.ToLower(typed)) == nil }

// ContractDigest completes the first digits of a published contract's digest, as
// tables show them. A whole digest is returned as it is, published or not.
func ContractDigest(ctx context.Context, p *pipeline.Pipeline, typed string) (string, error) {
	typed = strings.ToLower(typed)
	if err := BadInput("contract", checkContract("", typed)); err != nil || len(typed) != record.ShortDigest {
		return typed, err
	}
	found := ""
	for leaf, err := range p.Ledger.Leaves(ctx, ledger.Filter{Kind: record.KindPublication, Tags: []string{record.TagContract + typed}}) {
		if err != nil {
			return "", err
		}
		r, err := p.Reader().Record(ctx, leaf)
		if err != nil {
			return "", err
		}
		if r.Publication == nil || !strings.HasPrefix(r.Publication.Binding.ContractSHA256, typed) {
			continue
		}
		if found != "" && found != r.Publication.Binding.ContractSHA256 {
			return "", BadInput("contract", fmt.Errorf("two contracts start with %s; give the whole digest", typed))
		}
		found = r.Publication.Binding.ContractSHA256
	}
	if found == "" {
		return "", fmt.Errorf("contract %s: %w", typed, port.ErrNotFound)
	}
	return found, nil
}

// Known reports whether the ledger has anything of an agent, an environment, or both.
func Known(ctx context.Context, p *pipeline.Pipeline, agent, environment string) (bool, error) {
	_, found, err := first(p.Ledger.Leaves(ctx, ledger.Filter{AgentID: agent, Environment: environment, Descending: true}))
	return found, err
}
