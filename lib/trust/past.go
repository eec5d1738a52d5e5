package trust

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
)

// Past is what the rules need to know of a deployment's earlier admissions. A reader
// that goes through a whole chain keeps one, and so never has to look back. Without
// one, a rule searches the stored chain for the few admissions that concern it.
type Past struct {
	floors      map[[sha256.Size]byte]bool // each inventory and manifest, with its signer
	contracts   map[string]bool            // by digest
	goalIDs     map[string]string          // by the goal manifest's digest
	generations map[string]int64           // the highest, by goal_id
}

// NewPast returns the past of a deployment that has no admission.
func NewPast() *Past {
	return &Past{
		floors: map[[sha256.Size]byte]bool{}, contracts: map[string]bool{}, goalIDs: map[string]string{}, generations: map[string]int64{},
	}
}

// add takes the chain's next admission.
func (p *Past) add(a *Admission, source Source) error {
	p.noteFloor(a.floor(a.Change).Ref)
	if a.Change != TypeManifest {
		return nil
	}
	return p.noteRelease(a, source)
}

func floorID(ref Ref) [sha256.Size]byte { return sha256.Sum256([]byte(ref.SHA256 + ref.Thumbprint)) }

func (p *Past) noteFloor(ref Ref) { p.floors[floorID(ref)] = true }

// noteRelease takes an admission's current release. Admissions must come in order.
func (p *Past) noteRelease(a *Admission, source Source) error {
	if len(a.Releases) == 0 {
		return nil
	}
	release := &a.Releases[0]
	p.contracts[release.Contract.SHA256] = true
	if release.Goal == nil || p.goalIDs[release.Goal.SHA256] != "" {
		return nil
	}
	// The signature was checked under the policy of its day, and the digest pins the bytes.
	e, err := source.envelope(TypeGoal, *release.Goal)
	if err != nil {
		return err
	}
	if err := checkAdmitted(TypeGoal, e.Digest() == release.Goal.SHA256); err != nil {
		return err
	}
	goal, err := document.Parse[contract.Goal](e.Payload)
	if err != nil {
		return TypeGoal.refuse(Malformed, err)
	}
	p.goalIDs[release.Goal.SHA256] = goal.GoalID
	p.generations[goal.GoalID] = max(p.generations[goal.GoalID], goal.Generation)
	// A goal that is renamed still supersedes the one that it names as its predecessor.
	if renamed, known := p.goalIDs[goal.PredecessorDigest()]; known {
		p.generations[renamed] = max(p.generations[renamed], goal.Generation)
	}
	return nil
}

// recall returns the Admitter's Past. If it has none, recall makes one that is enough
// for a single rule, by passing to note the admissions that a search finds.
func (a *Admitter) recall(mayHide func(earlier, later *Admission) bool, note func(*Past, *Admission) error) (*Past, error) {
	if a.Past != nil {
		return a.Past, nil
	}
	found, err := a.Current.search(a.Source, mayHide)
	past := NewPast()
	for _, at := range found {
		if err == nil {
			err = note(past, at)
		}
	}
	if err != nil {
		return nil, unusable("the chain of admissions", err)
	}
	return past, nil
}

// search returns, in order, a and the earlier admissions that it had to read. It halves
// each stretch of the chain for as long as mayHide says that something of interest could
// lie between its ends, so a stretch of any length with nothing in it costs no read.
//
// It does not follow the hash links, which would take a read of every admission.
// Admissions are write-once, and an audit finds one that has been changed.
func (a *Admission) search(source Source, mayHide func(earlier, later *Admission) bool) ([]*Admission, error) {
	found := []*Admission{{Deployment: a.Deployment}, a} // from the empty state before the first
	for {
		var middles []int64
		for i, later := range found[1:] {
			if earlier := found[i]; later.Seq-earlier.Seq > 1 && mayHide(earlier, later) {
				middles = append(middles, earlier.Seq+(later.Seq-earlier.Seq)/2)
			}
		}
		if len(middles) == 0 {
			return found[1:], nil
		}
		read, errs := make([]*Admission, len(middles)), make([]error, len(middles))
		fanout.All(len(middles), func(i int) { read[i], errs[i] = LoadAdmission(source, a.Deployment, middles[i]) })
		if err := document.First(errs...); err != nil {
			return nil, fmt.Errorf("searching before admission %d: %w", a.Seq, err)
		}
		found = append(found, read...)
		slices.SortFunc(found, func(x, y *Admission) int { return cmp.Compare(x.Seq, y.Seq) })
	}
}
