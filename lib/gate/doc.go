// Package gate makes a Go program a rollcall gate: it holds one release's
// behavior contract, and proves that it does.
//
// A gate is told which release it guards. Were it to follow the newest, an old
// replica would adopt the new contract and pass. The host calls [Gate.Contract]
// before each action and decides that action itself. A host may begin by only
// serving [Gate.Handler], before its policy uses the contract.
//
// # Pulling the contract
//
// A [Source] holds rollcall's objects, and is trusted for nothing. The gate reads
//
//	heads/<deployment>.json                the newest admission's number and digest
//	admissions/<deployment>/<seq>          the deployment's documents and revocations
//	roots/<version>                        the root documents that the admission names, if any
//	documents/<sha256>/<signer>.json       the trust policy, then the release
//	contracts/<sha256>/<kid>.json          the published contract
//
// and believes nothing until a current root has signed the policy, and a contract
// key of that policy the head. The pinned roots are current until a root document
// replaces them. The gate never goes back on one of those, and stops once its
// policy's root is removed. To withhold one is to withhold the head that names it.
//
// That admission then becomes the gate's floor, which survives a restart. The
// gate refuses a lower number, other bytes under the same number, and a higher
// number that lowers the policy or the manifest or drops a revocation. Only a
// policy of a higher epoch resets the floor, which is how a root recovers gates
// that a leaked contract key has led astray.
//
// What a newer admission revokes or no longer authorizes stops at once, even if
// its other documents are withheld. Any other failure to fetch leaves the
// contract in force until the last head that vouched for it expires. Heads are
// renewed after a quarter of their lifetime, so a running gate rides out an
// outage of about three quarters of it. A restarted gate needs its source.
//
// # Answering the collector
//
// A gate serves HTTPS, and requires a client certificate that names the collector.
//
//	GET /v1/gate/readback?agent_id=A&release_id=R&nonce=N
//	200 {"readback_jwt": "...", "process_id": "..."}
//
// Each parameter appears once, and is UTF-8 text of at most 512 bytes; otherwise
// the answer is 400. The token is a readback, as package readback defines it,
// with a fresh random jti. It states what the gate holds, whatever A and R say.
// A gate that has failed closed still answers, with the binding that it last held
// and a [State] other than ACTIVE. process_id is optional and random: by it the
// collector tells one process at two addresses from two that claim one instance.
// The reply's headers state the gate's format level, and when the certificates
// that it has met expire: see [readback.Remarks].
//
//	GET /v1/gate/identity
//	200 {"agent_id": "...", "environment": "...", "instance_id": "...",
//	     "release_id": "...", "readback_issuer": "...", "jwk": {...}}
//
// gives what an inventory needs to list the gate.
package gate
