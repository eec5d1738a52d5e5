# Signs a manifest, submits the release, deploys it, and fails unless every gate proves the contract.
#
# It needs a stack that was deployed with GITHUB_SUBJECTS=repo:ORG@ID/REPO@ID:environment:production,
# AUTHORITY_KEYS=manifest and GITHUB_SIGNS=manifest, and rollcall inventory --watch in the cluster.
# A repository from before 15 July 2026 may still send repo:ORG/REPO:environment:production.
# The profile and the goal are signed by their owners and committed, so this job can
# release only what somebody else approved.
name: Release the agent

on:
  workflow_dispatch:
    inputs:
      overlap:
        description: >-
          RELEASE=UNTIL, such as 1.4.0=1h, or 1.4.0=0s to stop its gates at once. It is needed only where the
          new contract narrows the running one. Otherwise the running release stays valid for an hour.

permissions: {}

concurrency: release-production

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    environment: production
    permissions:
      contents: read
      id-token: write
    env:
      ROLLCALL_STACK_NAME: rollcall
    defaults:
      run:
        working-directory: deployment
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false
      - name: Install rollcall
        env:
          VERSION: ${{ vars.ROLLCALL_VERSION }} # a tag or a commit
        run: go install "github.com/rollcall/rollcall/cmd/rollcall@$VERSION"
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.RELEASE_ROLE }} # the stack's output ReleaseRole
          aws-region: ${{ vars.AWS_REGION }}

      - name: Sign
        env:
          KEY: kms:${{ vars.MANIFEST_KEY }}
          OVERLAP: ${{ inputs.overlap }}
        run: >-
          rollcall manifest profile.signed.json --env production --key "$KEY" ${OVERLAP:+--overlap "$OVERLAP"}
          --commit "$GITHUB_SHA" --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
      - name: Submit
        run: rollcall submit manifest.signed.json profile.signed.json goal.signed.json authority.yaml

      # Put your own rollout here. The release role has no rights in a cluster until you grant them.
      - name: Deploy
        env:
          CLUSTER: ${{ vars.CLUSTER }}
        run: |
          aws eks update-kubeconfig --name "$CLUSTER"
          kubectl apply -f kubernetes/
          kubectl -n agents rollout status deployment/support-agent --timeout 20m

      # Any verdict but PASS fails the job, and so stops those that need it.
      - name: Verify
        run: rollcall verify support-agent --env production --wait
