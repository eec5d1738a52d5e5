package audit

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// chain is what an audit remembers of a deployment's admissions.
type chain struct {
	trust.Rechecker

	digests [][sha256.Size]byte // of those rechecked, from the first
	since   []int64             // for each, the logged_at in ms by which it must have existed

	logged int64 // the newest that has had its own record
	midway bool  // a bundle began after records that it does not hold, so logged is unknown
}

func (c *checker) chain(d document.Deployment) *chain {
	if c.chains[d] == nil {
		c.begin(d, 0)
	}
	return c.chains[d]
}

// begin starts a deployment's chain after the admissions that an earlier audit has rechecked.
func (c *checker) begin(d document.Deployment, rechecked int64) *chain {
	ch := &chain{Rechecker: trust.Rechecker{Source: c.source, Roots: c.roots, Own: c.own}, digests: make([][sha256.Size]byte, rechecked)}
	if rechecked == 0 {
		ch.Past = trust.NewPast()
	}
	if c.upgrades != nil {
		var err error
		ch.Upgrades, err = c.upgrades(d)
		c.report.note(trust.UpgradePrefix, err)
	}
	c.chains[d] = ch
	return ch
}

func (ch *chain) rechecked() int64 { return int64(len(ch.digests)) }

// named notes that a leaf named admission seq, so that all up to it existed by then.
func (ch *chain) named(seq int64, loggedAt time.Time) {
	for int64(len(ch.since)) < seq {
		ch.since = append(ch.since, loggedAt.UnixMilli())
	}
}

// log takes the record of admission seq.
func (ch *chain) log(seq int64) error {
	want, known := ch.logged+1, !ch.midway
	ch.logged, ch.midway = max(ch.logged, seq), false
	if known && seq != want {
		return fmt.Errorf("records admission %d, where admission %d is next", seq, want)
	}
	return nil
}

// checkLogged allows only the newest admission to lack its record. A crash leaves
// that one for the next trigger, which logs it before it admits another.
func (c *checker) checkLogged(d document.Deployment, newest int64) {
	if ch := c.chain(d); !ch.midway && ch.logged+1 < newest {
		c.report.note(trust.AdmissionKey(d, ch.logged+1), fmt.Errorf("has no record, though %s has reached admission %d", d, newest))
	}
}

// admission returns one that has been rechecked, as have all before it. One that
// fails is reported and then built on, so that it hides no later fault.
func (c *checker) admission(d document.Deployment, seq int64) (*admission, error) {
	if err := document.CheckPositive("admission.seq", seq); err != nil {
		return nil, err
	}
	for ch := c.chain(d); ch.rechecked() < seq; {
		var prev *trust.Admission
		if ch.rechecked() > 0 {
			a, err := c.load(d, ch.rechecked())
			if err != nil {
				return nil, err
			}
			prev = a.Admission
		}
		next, err := c.load(d, ch.rechecked()+1)
		if err != nil {
			return nil, err
		}
		c.report.Admissions++
		c.report.note(next.key(), ch.Recheck(prev, next.Admission))
		ch.digests = append(ch.digests, next.sum)
	}
	return c.load(d, seq)
}

func (c *checker) load(d document.Deployment, seq int64) (*admission, error) {
	if a := c.cache.entries[place{d, seq}]; a != nil {
		return a, nil
	}
	key := trust.AdmissionKey(d, seq)
	data, err := c.source(key)
	if err != nil {
		return nil, at(key, err)
	}
	a, err := c.parse(data, d, seq)
	if err != nil {
		return nil, at(key, err)
	}
	c.cache.add(a, len(data))
	return a, nil
}

// parse refuses a second reading of an admission that differs from the first.
func (c *checker) parse(data []byte, d document.Deployment, seq int64) (*admission, error) {
	parsed, err := trust.ParseAdmission(data, d, seq)
	if err != nil {
		return nil, err
	}
	a := &admission{Admission: parsed, sum: sha256.Sum256(data)}
	if ch := c.chain(d); seq <= ch.rechecked() && ch.digests[seq-1] != a.sum {
		return nil, fmt.Errorf("differs from admission %d as it was first read", seq)
	}
	return a, nil
}

// open checks an admission's documents as a run does, once for all its records.
func (c *checker) open(a *admission) (*trust.State, error) {
	if a.state == nil && a.unusable == nil {
		size := 0
		a.state, a.unusable = trust.Open(a.Admission, func(key string) ([]byte, error) {
			data, err := c.source(key)
			size += len(data)
			return data, err
		}, c.roots)
		c.cache.add(a, size)
	}
	return a.state, a.unusable
}
