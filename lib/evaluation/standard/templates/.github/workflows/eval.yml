# Make this job a required status check.
name: eval
on: [pull_request]
permissions:
  contents: read
jobs:
  eval:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Install your evaluation tools, and rollcall: go install github.com/rollcall/rollcall/cmd/rollcall@VERSION
      - run: FILL-IN
      # Run each tool whose results you do not commit, as in: rollcall eval run -- make eval
      - run: rollcall eval check . --format markdown >> "$GITHUB_STEP_SUMMARY"
