package audit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// section is one deployment's part of a bundle.
type section struct {
	*bundle
	claimed  claimed
	coverage Coverage
	last     *ledger.Leaf

	// advanced is set by a new leaf or admission. Without one between two forgets,
	// a small file could send the same objects without end.
	advanced bool
}

func (s *section) audit() error {
	end := endPrefix + s.claimed.ID()
	for {
		err := s.next()
		switch {
		case err != nil:
			return err
		case s.name == end && s.size == 0:
			return s.close()
		case s.name == forgetName && s.size == 0 && s.advanced:
			s.advanced, err = false, s.held.forget()
		case strings.HasPrefix(s.name, leafPrefix):
			err = s.readLeaf()
		case strings.HasPrefix(s.name, admissionPrefix):
			err = s.readAdmission()
		case strings.HasPrefix(s.name, trust.UpgradePrefix):
			err = s.readUpgrade()
		case strings.HasPrefix(s.name, documentPrefix), strings.HasPrefix(s.name, contractPrefix):
			err = s.readDocument()
		default:
			err = errors.New("is out of place: nothing before it leads to it")
		}
		if err != nil {
			return at(s.name, err)
		}
	}
}

func (s *section) readDocument() error {
	data, err := s.held.take(s.archive)
	if err != nil {
		return err
	}
	return checkNamed(s.name, data)
}

// readAdmission rechecks a new admission at once, while its documents are held.
func (s *section) readAdmission() error {
	d := s.claimed.Deployment
	id, seq, err := splitAdmissionKey(s.name)
	if err != nil || id != d.ID() {
		return fmt.Errorf("is not an admission of %s", d)
	}
	data, err := s.held.take(s.archive)
	if err != nil {
		return err
	}
	a, err := s.parse(data, d, seq)
	if err != nil {
		return err
	}
	for _, key := range keysOf(a.Admission) {
		s.held.named[key] = true
	}
	if ref, named, _ := a.Notes(s.source); named { // the recheck below reports a record that cannot be read
		s.held.named[ref.Key()] = true
	}
	if len(s.held.named) > 2*maxHeldObjects {
		return errors.New("names too many documents")
	}
	s.advanced = s.advanced || seq > s.chain(d).rechecked()
	faults := s.report.FaultCount
	if _, err = s.admission(d, seq); err == nil && s.report.FaultCount > faults {
		return errors.New("cannot be trusted, so the rest of the bundle was not read")
	}
	return err
}

func (s *section) readLeaf() error {
	leaf, err := s.provedLeaf()
	if err != nil {
		return err
	}
	if s.name != leafName(s.claimed.Deployment, leaf.Seq) || leaf.Deployment != s.claimed.Deployment {
		return fmt.Errorf("holds seq %d of %s, which does not belong here", leaf.Seq, leaf.Deployment)
	}
	if s.last != nil && leaf.Seq <= s.last.Seq {
		return fmt.Errorf("is repeated or out of order: it comes after seq %d", s.last.Seq)
	}
	s.report.note(atLeaf(leaf.Index), s.checkLink(leaf))
	s.last, s.advanced = &leaf, true
	s.report.Leaves++

	data, err := s.expect(recordName(leaf.RecordSHA256), document.MaxFileBytes)
	if err != nil {
		return err
	}
	if digest := document.Digest(data); digest != leaf.RecordSHA256 {
		return fmt.Errorf("has been changed: its digest is now %s", digest)
	}
	s.visit(leaf, data)
	if logged := leaf.LoggedAt.Instant(); !logged.Before(s.claim.Since.Instant()) && (s.claimed.Sealed || logged.Before(s.claimed.Until.Instant())) {
		s.coverage.Leaves++
		s.coverage.Statuses[leaf.Status]++
	}
	return nil
}

func (s *section) provedLeaf() (ledger.Leaf, error) {
	data, err := s.read(maxSmallBytes)
	if err != nil {
		return ledger.Leaf{}, err
	}
	var p provedLeaf
	if err := document.Decode(data, &p); err != nil {
		return ledger.Leaf{}, err
	}
	proof, err := decodeHashes(p.Proof)
	if err == nil {
		err = s.checkpoint.CheckInclusion(p.Index, p.Leaf, proof)
	}
	if err != nil {
		return ledger.Leaf{}, err
	}
	return ledger.ParseLeaf(p.Index, p.Leaf)
}

// checkLink holds a leaf to the one before it, or the first to the period's start.
func (s *section) checkLink(leaf ledger.Leaf) error {
	logged := leaf.LoggedAt.Instant()
	switch {
	case s.last == nil:
		s.chain(leaf.Deployment).midway = leaf.Seq > 1
		if leaf.Seq > 1 && !logged.Before(s.claim.Since.Instant()) {
			return fmt.Errorf("the first leaves of %s are missing: it starts at seq %d, inside the period", leaf.Deployment, leaf.Seq)
		}
		return nil
	case logged.Before(s.last.LoggedAt.Instant()):
		return fmt.Errorf("has a logged_at, %s, before the previous leaf's", leaf.LoggedAt)
	default:
		return leaf.Follows(*s.last)
	}
}

// close holds the last leaf to the period's end.
func (s *section) close() error {
	d, until := s.claimed.Deployment, s.claimed.Until
	if s.last == nil {
		return faultf(s.name, "the bundle has no leaf of %s", d)
	}
	if s.last.LoggedAt.Instant().Before(until.Instant()) || s.claimed.Sealed && s.last.Kind != record.KindSeal {
		s.report.note(atLeaf(s.last.Index), fmt.Errorf(
			"the last leaves of %s are missing: it stops at seq %d, which does not close the period up to %s", d, s.last.Seq, until))
	} else if s.claimed.Sealed && s.last.LoggedAt.Instant().After(until.Instant()) {
		// Every leaf up to the seal is counted, so an earlier end would backdate some.
		s.report.note(claimName, fmt.Errorf("ends the period of %s at %s, but its seal was logged at %s", d, until, s.last.LoggedAt))
	}
	ch := s.chain(d)
	named := int64(len(ch.since))
	s.checkLogged(d, named)
	if named < ch.rechecked() {
		s.report.note(admissionKey(d.ID(), named+1), errors.New("is named by no record in the bundle"))
	}
	for _, u := range ch.Upgrades {
		if u.From > ch.rechecked() {
			s.report.note(u.Key(), errors.New("binds no admission in the bundle"))
		}
	}
	return s.held.forget()
}
