# The goal manifest is the agent's approved mission. rollcall checks its
# signature, bindings and period, and refuses a lower goal_generation than the
# deployment has had. What it means is its owner's business.
manifest_schema_version: aidefend.agent-goal-manifest.v2
goal_id: answer-support-tickets
agent_id: {{quote .AgentID}}
agent_release_digest: !digest release.txt # the same as in the profile
authority_envelope_digest: !digest authority.yaml

mission_objectives: [Answer customers' support tickets]
data_and_tenant_boundaries: [Read only the tickets of the customer who is asking]
goal_hierarchy:
  - objective: Answer customers' support tickets
    sub_goals: [Find related tickets, Close a ticket that is solved]
allowed_tool_classes: [ticketing]
prohibited_actions: [Delete a ticket]
human_approval_requirements: [Closing a ticket]

goal_generation: 1
predecessor_goal_digest: null # from generation 2, the digest of the one before
effective_from: {{.Issued}}
expires_at: {{.InYear}}
