package sidecar

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
)

const memoryName = "engine.json"

// memory is what the sidecar must not forget in a restart. Its members are those
// of engine.json, which only the sidecar writes.
type memory struct {
	// Expected holds the digests of what the engine may hold: the last document
	// that it was seen with, then each that it has been offered since.
	Expected []string `json:"expected"`
	Emptied  emptied  `json:"emptied,omitzero"`

	// The first format kept either kind of fault here. recall moves it.
	OldFault    gate.State `json:"incident,omitzero"`
	OldReported int64      `json:"reported_at,omitzero"`

	incidents *incidents
	path      string
	write     func(path string, data []byte, mode fs.FileMode) error
	saved     []byte
	failing   bool // the last save failed

	seen     bool   // the engine has been seen since the sidecar started
	offered  bool   // and has been offered something
	caughtUp bool   // and has been seen with the newest offer
	stray    string // what the last look found, if that was wrong, so that it is noted once
}

const maxExpected = 16

// recall reads the folder, and writes nothing.
func recall(dir string) (*memory, error) {
	m := &memory{path: filepath.Join(dir, memoryName), write: author.ReplaceBytes}
	data, err := author.ReadFile(m.path)
	if err == nil {
		err = author.InFile(m.path, document.Decode(data, m))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var inherited *Incident
	if m.OldFault == gate.EngineEmptied {
		m.Emptied.At = document.TimeOf(time.Unix(m.OldReported, 0))
		if m.OldReported != 0 {
			m.Emptied.Stated = m.Emptied.At
		}
	} else if m.OldFault != "" {
		inherited = new(inheritedIncident(data))
	}
	m.OldFault, m.OldReported = "", 0
	m.incidents, err = openIncidents(dir, inherited)
	return m, err
}

// save writes a new incident first, so that engine.json never accounts for a
// repair whose incident is not on disk.
func (m *memory) save() (err error) {
	defer func() {
		if m.failing = err != nil; m.failing {
			m.saved = nil
		}
	}()
	if err := m.incidents.save(); err != nil {
		return err
	}
	data, err := document.Indented(m)
	if err != nil || bytes.Equal(data, m.saved) {
		return err
	}
	if err := m.write(m.path, data, 0o600); err != nil {
		return err
	}
	m.saved = data
	return m.incidents.keepSpare()
}

// offer comes before the write, which may be applied though it seems to fail.
func (m *memory) offer(digest string) {
	m.offered = true
	if n := len(m.Expected); n > 0 && m.Expected[n-1] == digest {
		return
	}
	// An engine that has stalled holds one of the first, and one that can only not be read holds one of the last.
	if m.Expected = append(m.Expected, digest); len(m.Expected) > maxExpected {
		m.Expected = slices.Delete(m.Expected, maxExpected/2, maxExpected/2+1)
	}
}

// see judges what the engine holds. It returns any fault, and whether that is news.
func (m *memory) see(held holding, now time.Time) (fault gate.State, news bool) {
	if !slices.Contains(m.Expected, held.digest) && m.leftFromBefore(held) {
		m.Expected = slices.Insert(m.Expected, 0, held.digest)
	}
	m.seen = true
	if at := slices.Index(m.Expected, held.digest); at >= 0 {
		m.Expected, m.stray = m.Expected[at:], "" // so an earlier document cannot be put back
		m.caughtUp = m.caughtUp || m.offered && len(m.Expected) == 1
		return "", false
	}
	if fault = gate.EngineAltered; held.digest == "" {
		fault = gate.EngineEmptied
	}
	found := string(fault) + held.digest
	news, m.stray = m.stray != found, found
	if fault == gate.EngineAltered && (news || !m.incidents.standing.Load()) { // what is cleared and not repaired is found again
		m.incidents.add(newIncident(now, held.ContractSHA256))
		return fault, true
	}
	if news {
		m.Emptied = m.Emptied.again(now)
	}
	return fault, news
}

// leftFromBefore reports whether a sidecar that has just started can account for
// a document that engine.json does not list.
func (m *memory) leftFromBefore(held holding) bool {
	switch state := held.withdrawnAs(); {
	case state == gate.EngineAltered: // the last sidecar found tampering, and could not save it
		return false
	case state.Closed() || state == gate.StateUnwritable: // it may have sent this without saving it
		return !m.caughtUp
	default: // an engine that starts with its sidecar is empty, and a new sidecar has no past
		return !m.seen && (held.digest == "" || len(m.Expected) == 0)
	}
}
