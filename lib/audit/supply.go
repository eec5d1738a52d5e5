package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// forgetBytes is how much a reader is left holding before it is told to forget.
const forgetBytes = 16 << 20

// supplier sends a deployment's admissions and documents ahead of the leaves that
// need them, and keeps count of what the reader holds.
type supplier struct {
	*writer
	document.Deployment
	upgrades trust.Upgrades
	newest   *trust.Admission // the last that the reader has rechecked
	complete int64            // an admission whose documents the reader holds
	sent     map[string]bool
	size     int
}

// provide readies the reader for a leaf that names admission seq, or none.
func (s *supplier) provide(ctx context.Context, seq int64) error {
	for seq > 0 && (s.newest == nil || s.newest.Seq < seq) {
		if err := s.advance(ctx); err != nil {
			return err
		}
	}
	if seq <= 0 || seq == s.complete {
		return nil
	}
	a, err := trust.LoadAdmission(s.source(ctx), s.Deployment, seq)
	if err != nil {
		return err
	}
	return s.sendWhole(ctx, a)
}

func (s *supplier) source(ctx context.Context) trust.Source {
	return func(key string) ([]byte, error) { return s.objects.Get(ctx, key) }
}

// advance sends the next admission, after all that its recheck will read.
func (s *supplier) advance(ctx context.Context) error {
	prev, seq := s.newest, int64(1)
	if prev != nil {
		seq = prev.Seq + 1
	}
	a, err := trust.LoadAdmission(s.source(ctx), s.Deployment, seq)
	if err == nil && (s.size > s.forgetAt || len(s.sent) > maxHeldObjects/4) {
		s.sent, s.size, err = map[string]bool{}, 0, s.put(forgetName, nil)
	}
	switch {
	case err != nil || prev == nil:
	case a.Change == trust.TypeManifest:
		err = s.sendWhole(ctx, prev)
	case a.Change == trust.TypeRevocation && len(a.Revocations) > 0:
		err = s.sendKeyHistory(ctx, prev, a.Revocations[len(a.Revocations)-1].Ref)
	default:
		err = s.send(ctx, trust.AdmissionKey(s.Deployment, prev.Seq))
	}
	if err != nil {
		return err
	}
	if err := s.sendUpgrades(seq); err != nil {
		return err
	}
	if err := s.sendNotes(ctx, a); err != nil {
		return err
	}
	s.newest = a
	return s.sendWhole(ctx, a)
}

// sendNotes sends the notes of the evaluation that an admission brings. The first rules
// stored none, so it is for the reader to say whether they may be missing.
func (s *supplier) sendNotes(ctx context.Context, a *trust.Admission) error {
	ref, named, err := a.Notes(s.source(ctx))
	if named {
		if err = s.send(ctx, ref.Key()); errors.Is(err, port.ErrNotFound) {
			return nil
		}
	}
	return err
}

// sendUpgrades sends those that bind from admission seq. The reader never forgets them.
func (s *supplier) sendUpgrades(seq int64) error {
	for _, u := range s.upgrades {
		if u.From == seq {
			if err := s.putJSON(u.Key(), u); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *supplier) sendWhole(ctx context.Context, a *trust.Admission) error {
	s.complete = a.Seq
	return s.send(ctx, append(keysOf(a), trust.AdmissionKey(s.Deployment, a.Seq))...)
}

// sendKeyHistory sends what trust reads to find the keys that a revocation names.
func (s *supplier) sendKeyHistory(ctx context.Context, a *trust.Admission, ref trust.Ref) error {
	revocation, err := record.Document[trust.Revocation](ctx, record.Reader{Objects: s.objects}, ref)
	if err != nil {
		return err
	}
	read := []string{trust.AdmissionKey(s.Deployment, a.Seq)}
	_, _, err = a.Resolve(func(key string) ([]byte, error) {
		read = append(read, key)
		return s.objects.Get(ctx, key)
	}, revocation.KeyIDs)
	if err != nil {
		return err
	}
	return s.send(ctx, read...)
}

// send skips what the reader holds, and a contract that a crash left unpublished.
func (s *supplier) send(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if s.sent[key] {
			continue
		}
		data, err := s.objects.Get(ctx, key)
		if errors.Is(err, port.ErrNotFound) && strings.HasPrefix(key, contractPrefix) {
			continue
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", key, err)
		}
		if s.sent[key], s.size = true, s.size+len(data); s.size > maxHeldBytes || len(s.sent) > maxHeldObjects {
			return fmt.Errorf("one admission needs more documents than a bundle may hold at once (%d MiB)", maxHeldBytes>>20)
		}
		if err := s.put(key, data); err != nil {
			return err
		}
	}
	return nil
}
