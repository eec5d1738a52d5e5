package contract

import (
	"maps"
	"reflect"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Authority is the authority envelope of AID-M-009.002. It is unsigned YAML,
// bound by the digest of the file's own bytes.
type Authority struct {
	Envelope struct {
		Tools        []string           `json:"tool_scope"`
		Data         []string           `json:"data_scope"`
		Environments []string           `json:"env_scope"`
		Effects      []string           `json:"effect_scope"`
		Budget       map[string]float64 `json:"resource_budget"`
		Delegation   struct {
			MaxDepth           int64 `json:"max_depth"`
			CrossTrustBoundary bool  `json:"cross_trust_boundary"`
		} `json:"delegation_scope"`
	} `json:"envelope"`
}

// ParseAuthority reads an authority envelope's file.
func ParseAuthority(file []byte) (*Authority, error) {
	text, err := document.Text(file)
	if err != nil {
		return nil, err
	}
	data, err := document.FromYAML(text, document.ShapeOf(reflect.TypeFor[Authority]()), nil)
	if err != nil {
		return nil, err
	}
	return document.Parse[Authority](data)
}

// Check refuses empty or repeating scopes and negative bounds.
func (a *Authority) Check() error {
	e := &a.Envelope
	for _, name := range slices.Sorted(maps.Keys(e.Budget)) {
		if e.Budget[name] < 0 {
			return document.Invalid("envelope.resource_budget"+document.At(name), "must not be negative")
		}
	}
	if e.Delegation.MaxDepth < 0 {
		return document.Invalid("envelope.delegation_scope.max_depth", "must not be negative")
	}
	return document.Within("envelope", document.First(
		document.CheckNames("tool_scope", e.Tools),
		document.CheckNames("data_scope", e.Data),
		document.CheckNames("env_scope", e.Environments),
		document.CheckNames("effect_scope", e.Effects),
	))
}

// Permits refuses a profile with a tool, or an environment, outside the envelope.
func (a *Authority) Permits(p *Profile, environment string) error {
	if outside := without(slices.Collect(maps.Keys(p.Capabilities.Tools)), a.Envelope.Tools); len(outside) > 0 {
		return document.Invalid("envelope.tool_scope", "lacks %s, which the profile allows", document.Quote(outside[0]))
	}
	if !slices.Contains(a.Envelope.Environments, environment) {
		return document.Invalid("envelope.env_scope", "lacks %s, the manifest's environment", document.Quote(environment))
	}
	return nil
}
