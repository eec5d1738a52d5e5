package ledger

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
)

// Entry is what a caller asks to have logged. Both of the deployment's names
// are empty for a record of no known deployment.
type Entry struct {
	AttemptID string        `json:"attempt_id"` // up to 64 of [a-z0-9-]
	Kind      string        `json:"kind"`       // up to 64 of [a-z0-9_-]
	Time      document.Time `json:"time"`
	document.Deployment
	Status       string `json:"status"`
	Reason       string `json:"reason,omitzero"`
	ReleaseID    string `json:"release_id,omitzero"`
	Admission    int64  `json:"admission,omitzero"` // the number of the one that the record is about
	RecordSHA256 string `json:"record_sha256"`
}

// Leaf is an entry in its place in the log.
type Leaf struct {
	Entry
	LoggedAt document.Time `json:"logged_at"`
	Seq      int64         `json:"seq"`  // its place in the deployment's chain, from 1
	Prev     string        `json:"prev"` // the previous leaf's hash in hex; empty for the first
	Index    int64         `json:"-"`    // its place in the log, from 0
}

// Check refuses an entry that Append would refuse.
func (e Entry) Check() error {
	if !isAttemptID(e.AttemptID) {
		return document.Invalid("attempt_id", "want 1 to 64 of [a-z0-9-], got %s", document.Quote(e.AttemptID))
	}
	if !isKind(e.Kind) {
		return document.Invalid("kind", "want 1 to 64 of [a-z0-9_-], got %s", document.Quote(e.Kind))
	}
	if e.Deployment != (document.Deployment{}) {
		if err := e.Deployment.Check(); err != nil {
			return err
		}
	}
	return document.First(
		checkText("agent_id", e.AgentID), checkText("environment", e.Environment),
		checkText("status", e.Status), checkText("reason", e.Reason), checkText("release_id", e.ReleaseID),
		checkText("time", string(e.Time)), e.Time.Check("time"),
		document.CheckDigest("record_sha256", e.RecordSHA256),
	)
}

func isAttemptID(s string) bool { return isWord(s, '-') }

func isKind(s string) bool { return isWord(s, '_') }

func isWord(s string, also byte) bool {
	for _, c := range []byte(s) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != also {
			return false
		}
	}
	return 0 < len(s) && len(s) <= 64
}

// checkText keeps a leaf well within the 64 KiB that an entry bundle allows.
func checkText(member, value string) error {
	if len(value) > document.MaxIdentifierBytes || !utf8.ValidString(value) {
		return document.Invalid(member, "want at most %d bytes of UTF-8", document.MaxIdentifierBytes)
	}
	return nil
}

// Check refuses a leaf that Append could not have made.
func (l Leaf) Check() error {
	if err := document.First(l.Entry.Check(), l.LoggedAt.Check("logged_at")); err != nil {
		return err
	}
	switch {
	case l.LoggedAt.Instant().Before(l.Time.Instant()):
		return document.Invalid("logged_at", "%s is before its time, %s", l.LoggedAt, l.Time)
	case l.Seq < 1:
		return document.Invalid("seq", "want 1 or more, got %d", l.Seq)
	case l.Seq > 1:
		return document.CheckDigest("prev", l.Prev)
	case l.Prev != "":
		return document.Invalid("prev", "must be empty where seq is 1")
	}
	return nil
}

// Bytes returns the leaf exactly as the log holds it.
func (l Leaf) Bytes() ([]byte, error) {
	// The encoder spells text and integers as RFC 8785 does, so members that are
	// declared in order need no sorting, which would take most of an append's time.
	return json.Marshal(&struct {
		Admission    int64         `json:"admission,omitzero"`
		AgentID      string        `json:"agent_id"`
		AttemptID    string        `json:"attempt_id"`
		Environment  string        `json:"environment"`
		Kind         string        `json:"kind"`
		LoggedAt     document.Time `json:"logged_at"`
		Prev         string        `json:"prev"`
		Reason       string        `json:"reason,omitzero"`
		RecordSHA256 string        `json:"record_sha256"`
		ReleaseID    string        `json:"release_id,omitzero"`
		Seq          int64         `json:"seq"`
		Status       string        `json:"status"`
		Time         document.Time `json:"time"`
	}{l.Admission, l.AgentID, l.AttemptID, l.Environment, l.Kind, l.LoggedAt, l.Prev, l.Reason, l.RecordSHA256, l.ReleaseID, l.Seq, l.Status, l.Time})
}

// Hash returns the RFC 6962 leaf hash.
func (l Leaf) Hash() (tlog.Hash, error) {
	data, err := l.Bytes()
	return tlog.RecordHash(data), err
}

// ParseLeaf reads the leaf at index, and refuses bytes that Bytes would not return.
func ParseLeaf(index int64, data []byte) (Leaf, error) {
	leaf, err := document.Parse[Leaf](data)
	if err != nil {
		return Leaf{}, err
	}
	canonical, err := leaf.Bytes()
	if err != nil {
		return Leaf{}, err
	}
	if !bytes.Equal(canonical, data) {
		return Leaf{}, errors.New("is not in canonical form")
	}
	leaf.Index = index
	return *leaf, nil
}

// Follows refuses a leaf that is not next after previous in a deployment's chain.
func (l Leaf) Follows(previous Leaf) error {
	data, err := previous.Bytes()
	if err != nil {
		return err
	}
	return l.follows(&stored{Leaf: previous, data: data})
}

// follows takes nil for the start of a chain.
func (l Leaf) follows(previous *stored) error {
	seq, prev := previous.next()
	switch {
	case previous != nil && l.Deployment != previous.Deployment:
		return fmt.Errorf("is of %s, and leaf %d of %s", l.Deployment, previous.Index, previous.Deployment)
	case l.Seq != seq:
		return fmt.Errorf("has seq %d where the chain of %s needs %d", l.Seq, l.Deployment, seq)
	case l.Prev != prev:
		return fmt.Errorf("has a prev that is not the hash of the previous leaf of %s", l.Deployment)
	case previous != nil && l.Index <= previous.Index:
		return fmt.Errorf("does not come after leaf %d", previous.Index)
	}
	return nil
}

// stored is a leaf together with its bytes.
type stored struct {
	Leaf
	data  []byte
	known tlog.Hash // its hash, where the reader had it to hand
}

func (s *stored) hash() tlog.Hash {
	if s.known == (tlog.Hash{}) {
		return tlog.RecordHash(s.data)
	}
	return s.known
}

// decodeLeaf is the quick way to read a leaf that was checked when it was logged.
func decodeLeaf(index int64, data []byte) (*stored, error) {
	s := &stored{Leaf: Leaf{Index: index}, data: data}
	if err := document.Decode(data, &s.Leaf); err != nil {
		return nil, faultf(atLeaf(index), "%v", err)
	}
	return s, nil
}

// next returns the seq and prev of the leaf after s, which is nil for an empty chain.
func (s *stored) next() (seq int64, prev string) {
	if s == nil {
		return 1, ""
	}
	hash := s.hash()
	return s.Seq + 1, hex.EncodeToString(hash[:])
}
