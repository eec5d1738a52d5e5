name: eval
on: [pull_request]
permissions:
  contents: read
jobs:
  eval:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # A real repository installs rollcall and runs its tools here, as in: rollcall eval run -- make eval
      - run: rollcall eval check . --format markdown >> "$GITHUB_STEP_SUMMARY"
