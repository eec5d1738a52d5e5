package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// maxPayloadBytes keeps each document that gates fetch within the 8 MiB that they read.
const maxPayloadBytes = 4 << 20

// File is a submitted file. Its name appears in messages, and never in evidence.
type File struct {
	Name string
	Data []byte

	// Force admits it even if a running gate may be unable to read it.
	Force bool
}

// submitted is a file whose type is known. Nothing in it is believed yet.
type submitted struct {
	File
	kind     trust.Type
	digest   string
	envelope *document.Envelope // nil for an authority envelope
	claims   claims

	companions map[trust.Type]*submitted // of a manifest
	notes      map[string][]byte         // of a manifest: every evaluation's notes in the call, by digest
	signatures []*document.Envelope      // of a root document, from all its files
}

// claims serve only to order and pair files, before trust judges them.
type claims struct {
	document.Deployment
	Version   int64  `json:"version"`
	Profile   string `json:"profile_sha256"`
	Contract  string `json:"contract_sha256"`
	Authority string `json:"authority_envelope_sha256"`
	Goal      string `json:"goal_manifest_sha256"`

	Evaluation string `json:"evaluation_sha256"`
}

func (c *claims) digestOf(companion trust.Type) string {
	return map[trust.Type]string{
		trust.TypeProfile: c.Profile, trust.TypeContract: c.Contract, trust.TypeAuthority: c.Authority, trust.TypeGoal: c.Goal,
		trust.TypeEvaluation: c.Evaluation,
	}[companion]
}

// admissionOrder lets each document be judged under those that came with it.
var admissionOrder = []trust.Type{trust.TypeRoot, trust.TypePolicy, trust.TypeRevocation, trust.TypeInventory, trust.TypeManifest}

// plan puts files in the order of admission, each manifest with its companions.
// If it cannot place a file, it returns that one and the cause.
func plan(files []File) (steps []*submitted, bad *submitted, err error) {
	var companions []*submitted
	roots, notes := map[string]*submitted{}, map[string][]byte{}
	for _, file := range files {
		s := &submitted{File: file, digest: document.Digest(file.Data), companions: map[trust.Type]*submitted{}, notes: notes}
		if err := s.identify(); err != nil {
			return nil, s, err
		}
		switch first := roots[s.digest]; {
		case first != nil && s.kind == trust.TypeRoot:
			first.signatures = append(first.signatures, s.envelope)
		case s.kind == trust.TypeRoot:
			s.signatures, roots[s.digest], steps = []*document.Envelope{s.envelope}, s, append(steps, s)
		case slices.Contains(admissionOrder, s.kind):
			steps = append(steps, s)
		default:
			companions = append(companions, s)
		}
	}
	slices.SortStableFunc(steps, func(a, b *submitted) int {
		return cmp.Or(
			cmp.Compare(slices.Index(admissionOrder, a.kind), slices.Index(admissionOrder, b.kind)),
			cmp.Compare(a.claims.Version, b.claims.Version))
	})
	manifests := slices.DeleteFunc(slices.Clone(steps), func(s *submitted) bool { return s.kind != trust.TypeManifest })
	for _, companion := range companions {
		if err := companion.join(manifests); err != nil {
			return nil, companion, err
		}
	}
	return steps, nil, nil
}

func (s *submitted) identify() error {
	text, err := document.Text(s.Data)
	if err != nil {
		return err
	}
	if s.envelope, err = document.ParseEnvelope(text); err != nil {
		return s.identifyUnsigned(text, err)
	}
	s.digest = s.envelope.Digest()
	label, err := document.ReadLabel(s.envelope.Payload)
	if err != nil {
		return document.Within("payload_b64", err)
	}
	if s.kind = trust.TypeOf(label.SchemaVersion); s.kind == "" || s.kind == trust.TypeHead {
		return document.Invalid("schema_version", "%s is not a type that can be submitted", document.Quote(label.SchemaVersion))
	}
	if size := len(s.envelope.Payload); size > maxPayloadBytes && s.kind != trust.TypeInventory {
		return document.Invalid("payload_b64", "holds %d bytes; the limit is %d MiB for all but an inventory", size, maxPayloadBytes>>20)
	}
	_ = json.Unmarshal(s.envelope.Payload, &s.claims) // trust will word any fault better
	if s.kind == trust.TypeRoot {
		s.claims.Deployment = document.Deployment{}
		return nil
	}
	if s.claims.Deployment = label.Deployment; slices.Contains(admissionOrder, s.kind) {
		return label.Check()
	}
	return nil
}

// identifyUnsigned finds the authority envelope, or else the most useful complaint.
func (s *submitted) identifyUnsigned(text []byte, notEnvelope error) error {
	switch label, _ := document.ReadLabel(text); {
	case label.SchemaVersion == evaluation.NotesSchema:
		canonical, err := evaluation.CanonicalNotes(text)
		s.kind, s.digest = trust.TypeNotes, document.Digest(canonical)
		s.notes[s.digest] = canonical
		return err
	case bytes.Contains(text, []byte("payload_b64")) || bytes.Contains(text, []byte("signature_b64")):
		return notEnvelope
	case bytes.Contains(text, []byte("tool_scope")):
		s.kind = trust.TypeAuthority
		_, err := contract.ParseAuthority(s.Data)
		return err
	case bytes.Contains(text, []byte("schema_version")):
		return errors.New("is not signed; sign it with rollcall sign, and submit the file that that writes")
	default:
		return errors.New("is neither a signed document nor an authority envelope")
	}
}

// join gives a companion to the manifests that name it. A lone manifest takes
// any, so that its refusal can say just what differs.
func (s *submitted) join(manifests []*submitted) error {
	// A manifest finds its notes through its evaluation record.
	if s.kind == trust.TypeNotes && len(manifests) > 0 {
		return nil
	}
	joined := false
	for _, manifest := range manifests {
		if len(manifests) > 1 && manifest.claims.digestOf(s.kind) != s.digest {
			continue
		}
		if other := manifest.companions[s.kind]; other != nil && !bytes.Equal(other.Data, s.Data) {
			return fmt.Errorf("is a second %s for one manifest; submit only the one that it names", s.kind)
		}
		manifest.companions[s.kind], joined = s, true
	}
	if !joined {
		return fmt.Errorf("is a %s that no manifest in this call names; submit the two together", s.kind)
	}
	return nil
}

// readNotes prefers the call's own. A rollback or a second environment finds them in the store.
func (s *submitted) readNotes(source trust.Source, ref trust.Ref) ([]byte, error) {
	if data := s.notes[ref.SHA256]; data != nil {
		return data, nil
	}
	data, err := source(ref.Key())
	if errors.Is(err, port.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

func (s *submitted) judge(a *trust.Admitter) (*trust.Change, error) {
	switch s.kind {
	case trust.TypePolicy:
		return a.Policy(s.envelope)
	case trust.TypeRevocation:
		return a.Revocation(s.envelope)
	case trust.TypeInventory:
		return a.Inventory(s.envelope)
	}
	envelopeOf := func(t trust.Type) *document.Envelope { return cmp.Or(s.companions[t], &submitted{}).envelope }
	files := trust.ReleaseFiles{
		Manifest: s.envelope, Profile: envelopeOf(trust.TypeProfile),
		Contract: envelopeOf(trust.TypeContract), Goal: envelopeOf(trust.TypeGoal), Evaluation: envelopeOf(trust.TypeEvaluation),
		Notes: func(ref trust.Ref) ([]byte, error) { return s.readNotes(a.Source, ref) },
	}
	if authority := s.companions[trust.TypeAuthority]; authority != nil {
		files.Authority = authority.Data
	}
	return a.Release(files)
}
