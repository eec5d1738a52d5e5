package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// checker applies the rules that a store and a bundle share. It takes each
// deployment's records in the order of its chain.
type checker struct {
	report *Report
	roots  []document.Key
	own    []document.Key // the store's contract keys, if the auditor has them
	source trust.Source
	chains map[document.Deployment]*chain
	cache  cache

	// upgrades reads a deployment's from a store. It is nil for a bundle, which sends each in its place.
	upgrades func(document.Deployment) (trust.Upgrades, error)

	rootChain trust.Roots
	rootFiles map[string][]byte
}

func newChecker(t Trust, source trust.Source) *checker {
	c := &checker{report: &Report{}, roots: t.Roots, own: t.ContractKeys, chains: map[document.Deployment]*chain{}, rootFiles: map[string][]byte{}}
	c.source = func(key string) ([]byte, error) {
		if data, ok := c.rootFiles[key]; ok {
			return data, nil
		}
		return source(key)
	}
	return c
}

// visit takes a leaf that is in the log, and the record that has its digest.
func (c *checker) visit(leaf ledger.Leaf, data []byte) {
	r, err := readRecord(leaf, data)
	c.take(leaf, r, err)
}

// take is the part of a visit that depends on the order of the log.
func (c *checker) take(leaf ledger.Leaf, r *record.Record, err error) {
	if err == nil {
		err = c.checkRecord(leaf, r)
	}
	c.report.Records++
	c.report.note(atLeaf(leaf.Index), err)
}

var statusesOf = map[string][]string{
	record.KindAdmission:    {record.Admitted},
	record.KindRevocation:   {record.Admitted},
	record.KindPublication:  {record.Published},
	record.KindRefusal:      {record.Refused},
	record.KindRotation:     {record.Admitted},
	record.KindRecovery:     {record.Recovered},
	record.KindSeal:         {record.Sealed},
	record.KindVerification: {string(readback.Pass), string(readback.Fail), string(readback.Insufficient), string(readback.Error)},
}

func readRecord(leaf ledger.Leaf, data []byte) (*record.Record, error) {
	r, err := record.Parse(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its record is malformed: %w", err)
	case !document.IsCanonical(data):
		return nil, errors.New("its record is not canonical JSON")
	case r.Entry(leaf.RecordSHA256) != leaf.Entry:
		return nil, errors.New("does not say what its record says")
	case !slices.Contains(statusesOf[r.Kind], r.Status):
		return nil, fmt.Errorf("a record of kind %s cannot have the status %s", r.Kind, r.Status)
	}
	return r, nil
}

func (c *checker) checkRecord(leaf ledger.Leaf, r *record.Record) error {
	switch {
	case r.Kind == record.KindRotation:
		return c.checkRotation(leaf, r)
	case r.Admission != nil:
		return c.checkAbout(leaf, r)
	case len(r.Documents) > 0 || slices.Contains([]string{record.Admitted, record.Published, string(readback.Pass)}, r.Status):
		return fmt.Errorf("its record, %s, names no admission", r.Status)
	default:
		return nil
	}
}

// checkAbout holds a record to the admission that it names.
func (c *checker) checkAbout(leaf ledger.Leaf, r *record.Record) error {
	a, err := c.admission(r.Deployment, r.Admission.Seq)
	if err != nil {
		return err
	}
	chain := c.chain(r.Deployment)
	chain.named(a.Seq, leaf.LoggedAt.Instant())
	if r.Status == record.Admitted {
		c.report.note(atLeaf(leaf.Index), chain.log(a.Seq))
	}
	var want record.Record
	want.About(a.Admission)
	// The record that stands for an abandoned run lists no documents.
	abandoned := r.Status == string(readback.Error) && r.Documents == nil
	switch {
	case *r.Admission != *want.Admission:
		return fmt.Errorf("its record names admission %d by a digest that %s does not have", a.Seq, a.key())
	case r.ReleaseID != want.ReleaseID || !abandoned && !slices.Equal(r.Documents, want.Documents):
		return fmt.Errorf("its record's release and documents are not those of admission %d", a.Seq)
	case r.Status == record.Admitted || r.Status == record.Published:
		return c.checkDerived(leaf, r, a)
	case r.Status == string(readback.Pass):
		return c.checkPass(r, a)
	default:
		return nil
	}
}

// checkDerived makes a record again that depends on its admission and upgrade alone.
func (c *checker) checkDerived(leaf ledger.Leaf, r *record.Record, a *admission) error {
	upgrade, err := c.chain(r.Deployment).loggedUpgrade(r)
	if err != nil {
		return err
	}
	want := record.OfAdmission(a.Admission, upgrade)
	if a.Change == trust.TypeManifest {
		publication, err := c.publication(a.Admission)
		if err != nil {
			return at(a.key(), err)
		}
		if leaf.Kind == record.KindPublication {
			want = publication
		}
	}
	data, err := document.Canonical(want)
	if err == nil && document.Digest(data) != leaf.RecordSHA256 {
		return fmt.Errorf("its record is not the one that admission %d leads to", a.Seq)
	}
	return err
}

func (c *checker) publication(a *trust.Admission) (*record.Record, error) {
	if len(a.Releases) == 0 {
		return nil, errors.New("admits a manifest, and names none")
	}
	policy, err := trust.OpenPolicy(a, c.source, c.roots)
	if err != nil {
		return nil, err
	}
	release, err := policy.OpenRelease(&a.Releases[0], c.source)
	if err != nil {
		return nil, err
	}
	return record.OfPublication(a, policy, release), release.CheckPublished(c.source)
}
