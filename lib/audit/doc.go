// Package audit checks the evidence: a whole store with [Store], or a bundle of
// chosen deployments, offline, with [Bundle]. Both hold each record to its leaf
// and its admission, judge each admission again back to the root, by the rules of its
// day, and require a PASS to follow from what its record and those documents say.
//
// # Bundles
//
// A bundle is a gzipped tar of regular files, in an order that lets it be checked
// in one pass. It opens with these entries:
//
//	bundle.json  what the bundle claims to cover; unsigned, so the rest must prove it
//	roots/...    every root document, from the first to root_version; often none
//	checkpoint   the ledger's signed note
//	restores/... the restore that its origin names, then the one before; usually none
//
// The first is shown here spaced. since is absent for "from the beginning", and
// consistency unless the writer was given an older checkpoint.
//
//	{"schema_version": "rollcall.bundle.v2", "since": "2027-01-01T00:00:00Z",
//	 "deployments": [{"agent_id": "support", "environment": "prod",
//	                  "until": "2027-03-09T10:00:00.2Z", "sealed": true}],
//	 "consistency": {"size": 1200, "proof": ["<base64>"]}}
//
// One section follows for each deployment, in that order:
//
//	documents/..., contracts/...  as stored, before the admission that needs them
//	upgrades/<id>/<level>         as stored, before the first admission that it binds
//	admissions/<id>/<seq>         as stored, from the first, before a leaf names them
//	leaves/<id>/<seq>.json        {"index", "leaf", "proof"}, in the chain's order
//	records/<sha256>.json         directly after its leaf
//	forget                        empty; what is needed after it will be sent again
//	ends/<id>                     empty; closes the section
//
// A reader holds a section's documents, contracts and admissions until forget or
// the section's end: at most 160 MiB and 100,000 of them. It stops at the first
// entry that is out of place, too large or not authentic.
//
// A section's leaves are an unbroken stretch of the deployment's seq and prev
// chain. The first has seq 1, or was logged before since. The last was logged at
// or after until, and where sealed is set it is a seal, logged at until exactly. As
// logged_at never falls, no leaf of that chain is missing between since and until.
//
// # What a bundle cannot prove
//
//   - That gates signed what a record says. Tokens are kept only as digests, so the
//     readbacks, and the use of nonces and JTIs, are the verifier's word.
//   - When anything happened. Every time comes from the operator's clock.
//   - Anything about a gate that the inventory omits, a moment between two runs, or
//     a run that was never recorded.
//   - That it is the bundle that was asked for. One of fewer deployments or a shorter
//     period is sound too, and the report then states no more than that.
//   - That others were shown the same log. Whoever holds the ledger key can sign a
//     second history. A saved checkpoint rules that out up to its own size.
//   - What was logged between a backup and the loss of the store. The report lists each restore.
//   - That no later root document exists. Give the newest ledger key that you know
//     of, and no older one: a bundle whose root documents do not list it then fails.
//   - That the log holds no second chain for the deployment, or that logged_at never
//     falls outside the bundle. Only an audit of the store shows these.
//   - That no admission, a revocation included, was logged before the first leaf and
//     then ignored by every record in the bundle.
//   - That no upgrade was left out, unless the bundle holds the record of an admission
//     that it binds. Admissions from before the period may thus be judged by older rules.
//   - That a contract which came with no profile was signed outside the store. A bundle
//     does not say which contract keys are the store's own, and holds no head.
//
// Of other deployments a bundle shows only hashes, and how many leaves they have
// in all. Of its own it shows every admission up to the period's end, and a leaf
// and record on each side of the period.
package audit
