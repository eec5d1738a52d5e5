package trust

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/readback"
)

// Policy is the root's statement of who may sign what for one deployment.
type Policy struct {
	Header
	Version   int64         `json:"version"`
	ExpiresAt document.Time `json:"expires_at"`

	// Epoch resets the other documents' version floors when it rises, so that a
	// leaked key cannot end a deployment by signing the highest version.
	Epoch             int64    `json:"epoch,omitzero"`
	VoidedRevocations []string `json:"voided_revocations,omitzero"`

	Keys     []document.JWK         `json:"keys"`
	Roles    Roles                  `json:"roles"`
	Requires []string               `json:"requires"`
	Ceiling  *contract.Capabilities `json:"ceiling,omitzero"`

	// EvaluationFloor needs gates of the second format. Its default needs none, being in no policy.
	EvaluationFloor *evaluation.Floor `json:"evaluation_floor,omitzero"`

	Readback Readback `json:"readback"`
	Replay   Replay   `json:"replay,omitzero"`
	Schedule Schedule `json:"schedule,omitzero"`

	// AWSResources are the ARNs whose events start a run of this deployment.
	AWSResources []string `json:"aws_resources,omitzero"`

	// Retired ends the deployment's schedule. Its evidence stays.
	Retired bool `json:"retired,omitzero"`

	keys    document.KeySet
	removed error // its signer is no longer a root
}

// Roles lists the kids that may sign each type of document.
type Roles struct {
	Profile    []string `json:"profile"`
	Manifest   []string `json:"manifest"`
	Inventory  []string `json:"inventory"`
	Revocation []string `json:"revocation"`
	Contract   []string `json:"contract"`
	Goal       []string `json:"goal,omitzero"`
	Evaluation []string `json:"evaluation,omitzero"`
}

var signedByRole = []Type{TypeProfile, TypeManifest, TypeInventory, TypeRevocation, TypeContract, TypeGoal, TypeEvaluation}

func (r *Roles) of(t Type) (name string, kids []string) {
	switch t {
	case TypeProfile:
		return "profile", r.Profile
	case TypeManifest:
		return "manifest", r.Manifest
	case TypeInventory:
		return "inventory", r.Inventory
	case TypeRevocation:
		return "revocation", r.Revocation
	case TypeContract, TypeHead:
		return "contract", r.Contract
	case TypeGoal:
		return "goal", r.Goal
	case TypeEvaluation:
		return "evaluation", r.Evaluation
	default:
		return string(t), nil
	}
}

// Check applies every rule that needs no other document and no clock.
func (p *Policy) Check() error {
	var err error
	if p.keys, err = document.NewKeySet(p.Keys); err != nil {
		return document.Within("keys", err)
	}
	for _, t := range signedByRole {
		role, kids := p.Roles.of(t)
		if err := document.CheckSet("roles."+role, kids, inKeySet(p.keys, "keys")); err != nil {
			return err
		}
	}
	if p.Epoch < 0 {
		return document.Invalid("epoch", "must not be negative")
	}
	if p.Ceiling != nil {
		err = document.Within("ceiling", p.Ceiling.Check())
	}
	if p.EvaluationFloor != nil {
		err = document.First(err, document.Within("evaluation_floor", p.EvaluationFloor.Check()))
	}
	return document.First(
		p.check(PolicySchema),
		document.CheckPositive("version", p.Version),
		p.Period().Check(),
		document.CheckSet("voided_revocations", p.VoidedRevocations, document.CheckDigest),
		document.CheckSet("requires", p.Requires, document.OneOf(string(TypeAuthority), string(TypeGoal), string(TypeEvaluation))),
		err,
		document.Within("readback", p.Readback.check()),
		document.Within("replay", p.Replay.check(&p.Readback)),
		document.Within("schedule", p.Schedule.check()),
		checkResources(p.AWSResources),
	)
}

func inKeySet(keys document.KeySet, name string) func(member, kid string) error {
	return func(member, kid string) error {
		if _, ok := keys[kid]; !ok {
			return document.Invalid(member, "%s is not the kid of any key in %s", document.Quote(kid), name)
		}
		return nil
	}
}

// Format returns the lowest format level at which a gate can read the policy, and the
// member that needs it. No other document that gates read has gained a member.
func (p *Policy) Format() (level int64, member string) {
	if p.EvaluationFloor != nil {
		return 2, "evaluation_floor"
	}
	return readback.FirstFormat, ""
}

// Period is when the policy is valid.
func (p *Policy) Period() document.Period { return p.until(p.ExpiresAt) }

// Signer returns the key named kid, if it may sign documents of type t.
func (p *Policy) Signer(t Type, kid string) (document.Key, error) {
	role, kids := p.Roles.of(t)
	if !slices.Contains(kids, kid) {
		return document.Key{}, fmt.Errorf("%s does not hold the role %s in trust policy version %d", document.Quote(kid), role, p.Version)
	}
	return p.keys[kid], nil
}

// KeyID returns the kid under which a key may sign documents of type t, if any.
func (p *Policy) KeyID(t Type, key document.Key) (string, bool) {
	_, kids := p.Roles.of(t)
	i := slices.IndexFunc(kids, func(kid string) bool { return p.keys[kid].Thumbprint() == key.Thumbprint() })
	if i < 0 {
		return "", false
	}
	return kids[i], true
}

// CheckInForce refuses a policy whose root was removed, or that retires the deployment.
func (p *Policy) CheckInForce() error {
	if p.removed == nil && p.Retired {
		return TypePolicy.refuse(Retired, fmt.Errorf("version %d retires the deployment", p.Version))
	}
	return p.removed
}

func (p *Policy) requires(t Type) bool { return slices.Contains(p.Requires, string(t)) }
