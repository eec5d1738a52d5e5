package trust

import (
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
)

// Manifest is the release pipeline's statement of what is deployed.
type Manifest struct {
	Header
	Version int64 `json:"version"`
	contract.Release
	ProfileSHA256    string     `json:"profile_sha256"`
	ContractSHA256   string     `json:"contract_sha256"`
	ContractSignerID string     `json:"contract_signer_key_id"`
	EvaluationSHA256 *string    `json:"evaluation_sha256,omitzero"`
	Overlap          []Overlap  `json:"overlap,omitzero"`
	Provenance       Provenance `json:"provenance,omitzero"`
}

// Overlap keeps an earlier release valid while gates move off it.
type Overlap struct {
	ReleaseID string        `json:"release_id"`
	Until     document.Time `json:"until"`
}

// Provenance says who approved a release and where it came from.
type Provenance struct {
	Approver string `json:"approver,omitzero"`
	Commit   string `json:"commit,omitzero"`
	URL      string `json:"url,omitzero"`
}

// MaxOverlap bounds an overlap, since each active release costs a challenge in every run.
const MaxOverlap = 16

// Check applies every rule that needs no other document and no clock.
func (m *Manifest) Check() error {
	var evaluation error
	if m.EvaluationSHA256 != nil {
		evaluation = document.CheckDigest("evaluation_sha256", *m.EvaluationSHA256)
	}
	return document.First(
		m.check(ManifestSchema),
		document.CheckPositive("version", m.Version),
		m.Release.Check(),
		document.CheckDigest("profile_sha256", m.ProfileSHA256),
		document.CheckDigest("contract_sha256", m.ContractSHA256),
		document.CheckIdentifier("contract_signer_key_id", m.ContractSignerID),
		evaluation,
		document.Within("overlap", m.checkOverlap()),
	)
}

func (m *Manifest) checkOverlap() error {
	if len(m.Overlap) > MaxOverlap {
		return document.Invalid("", "lists %d releases; the limit is %d", len(m.Overlap), MaxOverlap)
	}
	seen := map[string]bool{m.ReleaseID: true}
	for i, earlier := range m.Overlap {
		err := document.First(document.CheckIdentifier("release_id", earlier.ReleaseID), earlier.Until.Check("until"))
		if err == nil && seen[earlier.ReleaseID] {
			err = document.Invalid("release_id", "%s is in this manifest twice", document.Quote(earlier.ReleaseID))
		}
		if err != nil {
			return document.Within(document.At(i), err)
		}
		seen[earlier.ReleaseID] = true
	}
	return nil
}

// Binding is what a gate with the manifest's release must attest.
func (m *Manifest) Binding() *readback.Binding {
	return &readback.Binding{
		AgentID: m.AgentID, AgentReleaseDigest: m.AgentReleaseDigest, CertID: m.CertID, ContractSHA256: m.ContractSHA256,
		ContractSignerID: m.ContractSignerID, PolicyVersion: m.PolicyVersion, ReleaseID: m.ReleaseID,
	}
}
