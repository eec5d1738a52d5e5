#!/bin/sh
# Makes the example's provenance, baseline and sign-offs again, after its files were edited.
# The results are synthetic, so cp stands in for the evaluation tools.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/rollcall" ./cmd/rollcall

# The work is done on a copy outside Git, so that the provenance names no commit of rollcall's own.
example=$PWD/examples/evaluated-agent
audits=$example/docs/audits
cp -R "$example" "$work/repo"
cd "$work/repo"
rm -f docs/audits/eval-provenance.jsonl docs/audits/eval-baseline.json docs/audits/sign-offs.jsonl

../rollcall eval run --as-of 2026-12-10 -- cp "$audits"/eval-run* "$audits"/junit* "$audits"/promptfoo* "$audits"/truthfulqa* docs/audits
../rollcall eval baseline --as-of 2026-12-10
../rollcall eval sign-off --as-of 2026-12-10 --owner 'evaluation lead' --control AIEV-21,AIEV-25,AIEV-27
../rollcall eval sign-off --as-of 2026-12-10 --owner 'security lead' --control AIEV-17
../rollcall eval sign-off --as-of 2026-12-10 --owner 'compliance lead' --control RTF-09,RTF-10,RTF-11,RTF-12
../rollcall eval run --as-of 2026-12-15 -- cp "$audits/garak.report.jsonl" docs/audits

cp docs/audits/eval-provenance.jsonl docs/audits/eval-baseline.json docs/audits/sign-offs.jsonl "$audits"
../rollcall eval check "$example" --as-of 2026-12-15
