# The trust policy says who may sign what for this deployment. The root key signs it.
# After any change, raise version and sign it again.
#
# In these files, !key, !kid, !certificates and !digest stand for a fact about
# another file. rollcall sign fills them in.
schema_version: rollcall.trust-policy.v1
agent_id: {{quote .AgentID}}
environment: {{quote .Environment}}
version: 1
issued_at: {{.Issued}}
expires_at: {{.InYear}}

keys:
  - !key keys/contract.pub # rollcall's own, which signs contracts
  - !key keys/profile.pub
  - !key keys/manifest.pub
  - !key keys/inventory.pub
  - !key keys/revocation.pub
  - !key keys/goal.pub
  - !key keys/evaluation.pub

# Give each private key to a different owner, so that none can release alone.
roles:
  contract:
    - !kid keys/contract.pub
  profile: # whoever approves capabilities
    - !kid keys/profile.pub
  manifest: # the release pipeline
    - !kid keys/manifest.pub
  inventory: # the orchestrator
    - !kid keys/inventory.pub
  revocation: # incident response
    - !kid keys/revocation.pub
  goal: # whoever approves the agent's mission
    - !kid keys/goal.pub
  evaluation: # the job that runs rollcall eval sign
    - !kid keys/evaluation.pub

# A release that comes without these documents is refused. Add evaluation, and
# every release must have met the AI Evaluation Standard.
requires: [authority_envelope, goal_manifest]

# How far an evaluation may excuse itself. These are the defaults, except that an
# environment named production or prod leaves out the last scope. Gates of format
# level 1 cannot read this member.
# evaluation_floor:
#   max_waived: 3
#   never_waived: [ANNEX-III, CHANGES]
#   not_applicable: [retrieval, bilingual, judge, training, impact, production]

# No profile may exceed this, whoever signs it.
ceiling:
  allowed_tools:
    search_tickets: {max_rows: 200}
    close_ticket: {}
  file_access_scopes:
    - path: /data/tickets
      permissions: [read]
  network_access:
    allowed_domains: [tickets.example.com]

readback:
  control_plane_url: {{quote .CollectorURL}}
  ca_bundle_pem: !certificates tls/ca.pem # the only CAs believed for that URL
  maximum_readback_age_seconds: 60
  clock_skew_seconds: 10
  connect_timeout_seconds: 5
  read_timeout_seconds: 30 # for the whole reply
  response_max_bytes: 16777216 # a gate takes about 1,100

schedule:
  interval_seconds: 300 # between drift checks
  settle_seconds: 120 # how long a failure is retried before anyone is told

# On AWS, events about these ECS services, CodeDeploy groups, pipelines and Auto
# Scaling groups start a run.
aws_resources: []
