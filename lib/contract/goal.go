package contract

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// GoalSchema is a goal manifest's manifest_schema_version.
const GoalSchema = "aidefend.agent-goal-manifest.v2"

// Goal is the goal manifest of AID-M-003.004. Its meaning belongs to its owner;
// only its form, bindings, period and generation are checked.
type Goal struct {
	SchemaVersion           string         `json:"manifest_schema_version"`
	GoalID                  string         `json:"goal_id"`
	AgentID                 string         `json:"agent_id"`
	AgentReleaseDigest      string         `json:"agent_release_digest"`
	AuthorityEnvelopeDigest string         `json:"authority_envelope_digest"`
	Objectives              []string       `json:"mission_objectives"`
	Boundaries              []string       `json:"data_and_tenant_boundaries"`
	Hierarchy               []Objective    `json:"goal_hierarchy"`
	ToolClasses             []string       `json:"allowed_tool_classes"`
	Prohibited              []string       `json:"prohibited_actions"`
	NeedApproval            []string       `json:"human_approval_requirements"`
	Generation              int64          `json:"goal_generation"`
	Predecessor             jsontext.Value `json:"predecessor_goal_digest"` // null at generation 1
	EffectiveFrom           document.Time  `json:"effective_from"`
	ExpiresAt               document.Time  `json:"expires_at"`
}

// Objective is one branch of a goal hierarchy.
type Objective struct {
	Objective string   `json:"objective"`
	SubGoals  []string `json:"sub_goals"`
}

// Check refuses a malformed goal manifest.
func (g *Goal) Check() error {
	return document.First(
		document.CheckEqual("manifest_schema_version", g.SchemaVersion, "a goal manifest", GoalSchema),
		document.CheckIdentifier("goal_id", g.GoalID),
		document.CheckIdentifier("agent_id", g.AgentID),
		document.CheckDigest("agent_release_digest", g.AgentReleaseDigest),
		document.CheckDigest("authority_envelope_digest", g.AuthorityEnvelopeDigest),
		document.CheckFilled("mission_objectives", g.Objectives),
		document.CheckFilled("data_and_tenant_boundaries", g.Boundaries),
		document.CheckFilled("goal_hierarchy", g.Hierarchy),
		document.CheckPositive("goal_generation", g.Generation),
		document.Within("predecessor_goal_digest", g.checkPredecessor()),
		g.Period().Check(),
	)
}

func (g *Goal) checkPredecessor() error {
	if g.Generation == 1 {
		if g.Predecessor.Kind() != 'n' {
			return document.Invalid("", "must be null at generation 1")
		}
		return nil
	}
	var digest string
	if err := document.Decode(g.Predecessor, &digest); err != nil {
		return err
	}
	return document.CheckDigest("", digest)
}

// PredecessorDigest names the goal manifest before this one. It is empty at generation 1.
func (g *Goal) PredecessorDigest() (digest string) {
	_ = document.Decode(g.Predecessor, &digest) // Check has allowed only a digest, or null
	return digest
}

// Period is when the goal is in effect.
func (g *Goal) Period() document.Period {
	return document.Period{StartMember: "effective_from", Start: g.EffectiveFrom, End: g.ExpiresAt}
}

// CheckBinding refuses a goal that is for another agent, release or authority.
func (g *Goal) CheckBinding(p *Profile) error {
	const source = "the profile"
	return document.First(
		document.CheckEqual("agent_id", g.AgentID, source, p.AgentID),
		document.CheckEqual("agent_release_digest", g.AgentReleaseDigest, source, p.AgentReleaseDigest),
		document.CheckEqual("authority_envelope_digest", g.AuthorityEnvelopeDigest, source, p.AuthorityEnvelopeSHA256),
	)
}
