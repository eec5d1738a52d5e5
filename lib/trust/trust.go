// Package trust decides which documents a deployment accepts. It does no I/O of
// its own and reads no clock.
//
// A pinned root signs the trust policy; the policy gives keys their roles; those
// keys sign inventories, manifests, profiles and revocations. A signature shows
// that a document is authentic, not that it is current, so every change is an
// [Admission]: a link in a hash chain that names the deployment's whole set of
// documents. [Admitter] makes the next link, and [Open] checks a link's
// documents back to the root.
//
// The roots themselves change through a chain of [Root] documents. Each admission
// names the version in force, so history is judged under the roots of its day.
// The rules of admission grow by numbered levels, and an [Upgrade] says from which
// admission a level binds, so history is judged by the rules of its day too.
package trust

import (
	"errors"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// Schema versions.
const (
	PolicySchema     = "rollcall.trust-policy.v1"
	InventorySchema  = "rollcall.gate-inventory.v1"
	ManifestSchema   = "rollcall.deployment-manifest.v1"
	RevocationSchema = "rollcall.revocation.v1"
	AdmissionSchema  = "rollcall.admission.v1"
	HeadSchema       = "rollcall.head.v1"
	RootSchema       = "rollcall.root.v1"
	RotationSchema   = "rollcall.rotation.v1"
	UpgradeSchema    = "rollcall.upgrade.v1"
)

// Type names a kind of document in messages and records.
type Type string

// The documents that a deployment is made of.
const (
	TypePolicy     Type = "policy"
	TypeInventory  Type = "inventory"
	TypeManifest   Type = "manifest"
	TypeRevocation Type = "revocation"
	TypeProfile    Type = "profile"
	TypeContract   Type = "contract"
	TypeAuthority  Type = "authority_envelope"
	TypeGoal       Type = "goal_manifest"
	TypeEvaluation Type = "evaluation"
	TypeNotes      Type = "evaluation_notes"
	TypeAdmission  Type = "admission"
	TypeHead       Type = "head"
	TypeRoot       Type = "root"
	TypeUpgrade    Type = "upgrade"
)

// ClockSlack is how far apart the clocks of two of rollcall's own processes may be.
// It excuses no document: each must be valid by the clock of whoever judges it.
const ClockSlack = time.Minute

// Header opens each of rollcall's own signed documents.
type Header struct {
	SchemaVersion string `json:"schema_version"`
	document.Deployment
	IssuedAt document.Time `json:"issued_at"`
}

func (h *Header) check(schema string) error {
	return document.First(
		document.CheckSchema(h.SchemaVersion, schema),
		h.Check(),
		h.IssuedAt.Check("issued_at"),
	)
}

func (h *Header) until(end document.Time) document.Period {
	return document.Period{StartMember: "issued_at", Start: h.IssuedAt, End: end}
}

func (h *Header) header() *Header { return h }

// Code is the stable name of a reason to distrust a document.
type Code string

// The codes.
const (
	Malformed          Code = "malformed_document"
	UnauthorizedSigner Code = "unauthorized_signer"
	BadSignature       Code = "bad_signature"
	Missing            Code = "missing_document"
	OutsidePeriod      Code = "outside_validity_period"
	StaleVersion       Code = "stale_version"
	Misbound           Code = "binding_mismatch"
	ExceedsAuthority   Code = "exceeds_authority"
	ContractRevoked    Code = "contract_revoked"
	ContractExpired    Code = "contract_expired"
	KeyRevoked         Code = "key_revoked"
	ReleaseNotActive   Code = "release_not_active"
	Retired            Code = "deployment_retired"
	RootRemoved        Code = "root_removed"
	EvaluationFailed   Code = "evaluation_not_passed"
	EvaluationStale    Code = "evaluation_stale"
	GoalSuperseded     Code = "goal_superseded"
	BelowFloor         Code = "evaluation_below_floor"
	GatesTooOld        Code = "gates_cannot_read"
	BrokenChain        Code = "broken_admission_chain"
)

// Refusal says why a document is not trusted. Any other error from this package
// means that a Source failed, and says nothing about the documents.
type Refusal struct {
	Code Code
	Type Type // the document at fault
	Err  error

	// Authentic is set where an authorized key signed that document, so that
	// Err may be kept as evidence although it quotes the document.
	Authentic bool
}

func (r *Refusal) Error() string { return string(r.Type) + ": " + r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// AsRefusal returns the refusal in err, if there is one.
func AsRefusal(err error) (*Refusal, bool) { return errors.AsType[*Refusal](err) }

// refuse blames an authentic document for err, if there is an error.
func (t Type) refuse(code Code, err error) error {
	if err == nil {
		return nil
	}
	return &Refusal{Code: code, Type: t, Err: err, Authentic: true}
}

// distrust blames a document that anyone could have written.
func (t Type) distrust(code Code, err error) error {
	if err == nil {
		return nil
	}
	return &Refusal{Code: code, Type: t, Err: err}
}
