package sidecar

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
)

// Incident is one time that the engine was found with a document that it was not given.
//
// Each is an empty file in the state folder, named altered-TIME-CONTRACT-RANDOM.
// An empty file fits on a full disk. And since the sidecar only adds such files
// and Clear only removes them, the two need no lock.
type Incident struct {
	File           string        `json:"file"`
	FoundAt        document.Time `json:"found_at,omitzero"`        // unset if it came from an earlier version
	ContractSHA256 string        `json:"contract_sha256,omitzero"` // of the contract in that document, if any
}

const (
	incidentPrefix = "altered-"
	clearedPrefix  = "cleared-"
	spareName      = "spare" // an empty file to rename, where the disk has no room even for a new one
	maxIncidents   = 100     // past this, a new incident takes the place of the one before
)

func newIncident(now time.Time, contract string) Incident {
	return parseIncident(fmt.Sprintf("%s%d-%s-%s", incidentPrefix, now.Unix(), contract, rand.Text()))
}

// inheritedIncident names the incident in an engine.json of the first format, the same at each reading.
func inheritedIncident(engineJSON []byte) Incident {
	return parseIncident(incidentPrefix + "0--" + document.Digest(engineJSON))
}

func parseIncident(name string) Incident {
	incident := Incident{File: name}
	if parts := strings.Split(name, "-"); len(parts) == 4 {
		if seconds, _ := strconv.ParseInt(parts[1], 10, 64); seconds > 0 {
			incident.FoundAt = document.TimeOf(time.Unix(seconds, 0))
		}
		incident.ContractSHA256 = parts[2]
	}
	return incident
}

// incidents are those of one folder that no operator has cleared.
type incidents struct {
	dir     string
	listed  []Incident // oldest first
	unsaved *Incident  // the newest that is not in the folder yet
	place   func(from, to string) error

	standing atomic.Bool // there is one; a challenge may read this without the turn
}

func openIncidents(dir string, inherited *Incident) (*incidents, error) {
	in := &incidents{dir: dir, place: placeEmptyFile}
	if inherited != nil {
		if _, err := os.Stat(in.path(clearedPrefix + inherited.File)); err != nil {
			in.unsaved = inherited
		}
	}
	return in, in.list()
}

func (in *incidents) path(name string) string { return filepath.Join(in.dir, name) }

func (in *incidents) list() error {
	entries, err := os.ReadDir(in.dir)
	if err != nil {
		return author.InFile(in.dir, err)
	}
	in.listed = nil
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), incidentPrefix) {
			in.listed = append(in.listed, parseIncident(entry.Name()))
		}
	}
	in.standing.Store(len(in.listed) > 0 || in.unsaved != nil)
	return nil
}

// refresh reports whether an operator has just cleared the last one. A folder that cannot be read clears nothing.
func (in *incidents) refresh() (cleared bool) {
	return in.standing.Load() && in.list() == nil && !in.standing.Load()
}

func (in *incidents) add(incident Incident) {
	in.unsaved = &incident
	in.standing.Store(true)
}

// all includes the one that is not saved.
func (in *incidents) all() []Incident {
	if in.unsaved == nil || slices.Contains(in.listed, *in.unsaved) {
		return in.listed
	}
	return append([]Incident{*in.unsaved}, in.listed...)
}

func (in *incidents) save() error {
	if in.unsaved == nil {
		return nil
	}
	from := spareName
	if n := len(in.listed); n >= maxIncidents {
		from = in.listed[n-1].File
	}
	if err := in.place(in.path(from), in.path(in.unsaved.File)); err != nil {
		return err
	}
	in.unsaved = nil
	return nil
}

func (in *incidents) keepSpare() error { return touch(in.path(spareName)) }

// placeEmptyFile renames an empty file, or else makes a new one.
func placeEmptyFile(from, to string) error {
	if os.Rename(from, to) != nil {
		if err := touch(to); err != nil {
			return err
		}
	}
	return durable.Flush(filepath.Dir(to))
}

func touch(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}
