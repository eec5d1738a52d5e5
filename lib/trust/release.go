package trust

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
)

// ReleaseFiles are a manifest and the documents that come with it. One of
// Profile and Contract is needed; the others are nil where they are absent.
type ReleaseFiles struct {
	Manifest, Profile, Contract, Goal, Evaluation *document.Envelope
	Authority                                     []byte

	// Notes, if set, gives the evaluation's notes, or nil where there are none to be had.
	// Only admission asks for them.
	Notes func(Ref) ([]byte, error)
}

// Release is a release whose documents hold under a policy.
type Release struct {
	Refs     ReleaseRefs
	Manifest *Manifest
	Contract *contract.Contract
	Payload  []byte // the contract's exact bytes
	Signer   document.Key
	Envelope *document.Envelope // the signed contract; nil until rollcall has signed it
	Goal     *contract.Goal     // nil if none was supplied

	Evaluation *evaluation.Record // likewise
}

// checkRelease applies every rule that needs no clock. Admission and every
// later run and gate use it alike, so a new policy binds old releases too.
func (p *Policy) checkRelease(files ReleaseFiles) (*Release, error) {
	ref, err := p.authenticate(TypeManifest, files.Manifest)
	if err != nil {
		return nil, err
	}
	m, err := parseFor[Manifest](TypeManifest, files.Manifest, p.Deployment)
	if err != nil {
		return nil, err
	}
	r := &Release{Manifest: m, Refs: ReleaseRefs{ReleaseID: m.ReleaseID, Manifest: VersionedRef{ref, m.Version, p.Epoch}}}
	if r.Signer, err = p.Signer(TypeContract, m.ContractSignerID); err != nil {
		return nil, TypeManifest.refuse(UnauthorizedSigner, document.Within("contract_signer_key_id", err))
	}
	r.Refs.Contract = Ref{m.ContractSHA256, r.Signer.ID, r.Signer.Thumbprint()}
	for _, check := range []func(*Policy, ReleaseFiles) error{
		r.checkProfile, r.checkContract, r.checkAuthority, r.checkGoal, r.checkEvaluation, r.checkPolicy,
	} {
		if err := check(p, files); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Release) checkProfile(p *Policy, files ReleaseFiles) error {
	if files.Profile == nil {
		return nil
	}
	ref, err := p.authenticate(TypeProfile, files.Profile)
	if err != nil {
		return err
	}
	r.Refs.Profile = &ref
	if r.Contract, r.Payload, err = contract.Materialize(files.Profile.Payload); err != nil {
		return TypeProfile.refuse(Malformed, err)
	}
	return r.checkBinding()
}

func (r *Release) checkContract(p *Policy, files ReleaseFiles) error {
	e := files.Contract
	if e == nil {
		if r.Contract == nil {
			return TypeManifest.refuse(Missing, errors.New("its profile must be submitted in the same call"))
		}
		return nil
	}
	ref, err := p.authenticate(TypeContract, e)
	if err != nil {
		return err
	}
	r.Envelope = e
	if r.Contract == nil {
		if r.Contract, err = document.Parse[contract.Contract](e.Payload); err != nil {
			return TypeContract.refuse(Malformed, err)
		}
		r.Payload = e.Payload
		if err := r.checkBinding(); err != nil {
			return err
		}
	}
	return TypeManifest.refuse(Misbound, document.First(
		document.CheckEqual("contract_sha256", r.Manifest.ContractSHA256, "the signed contract", ref.SHA256),
		document.CheckEqual("contract_signer_key_id", r.Manifest.ContractSignerID, "the signed contract", ref.KeyID),
	))
}

func (r *Release) checkBinding() error {
	m := r.Manifest
	return document.First(
		r.origin().refuse(Misbound, r.Contract.CheckBinding(m.AgentID, m.Release)),
		TypeManifest.refuse(Misbound, document.First(
			document.CheckEqual("profile_sha256", m.ProfileSHA256, "the profile", r.Contract.SourceProfileSHA256),
			document.CheckEqual("contract_sha256", m.ContractSHA256, "the profile's contract", document.Digest(r.Payload)),
		)),
	)
}

// origin is the document that the capabilities came in.
func (r *Release) origin() Type {
	if r.Refs.Profile == nil {
		return TypeContract
	}
	return TypeProfile
}

func (r *Release) checkAuthority(p *Policy, files ReleaseFiles) error {
	if files.Authority == nil {
		return p.checkOptional(TypeAuthority)
	}
	r.Refs.Authority = &Ref{SHA256: document.Digest(files.Authority)}
	if want := r.Manifest.AuthorityEnvelopeSHA256; r.Refs.Authority.SHA256 != want {
		return TypeAuthority.distrust(Misbound, fmt.Errorf(
			"has the digest %s, but the manifest's authority_envelope_sha256 is %s; every byte counts, line endings too",
			r.Refs.Authority.SHA256, want))
	}
	authority, err := contract.ParseAuthority(files.Authority)
	if err != nil {
		return TypeAuthority.refuse(Malformed, err)
	}
	return TypeAuthority.refuse(ExceedsAuthority, authority.Permits(&r.Contract.Profile, p.Environment))
}

func (r *Release) checkGoal(p *Policy, files ReleaseFiles) error {
	if files.Goal == nil {
		return p.checkOptional(TypeGoal)
	}
	ref, err := p.authenticate(TypeGoal, files.Goal)
	if err != nil {
		return err
	}
	r.Refs.Goal = &ref
	if r.Goal, err = document.Parse[contract.Goal](files.Goal.Payload); err != nil {
		return TypeGoal.refuse(Malformed, err)
	}
	return document.First(
		TypeGoal.refuse(Misbound, r.Goal.CheckBinding(&r.Contract.Profile)),
		TypeManifest.refuse(Misbound,
			document.CheckEqual("goal_manifest_sha256", r.Manifest.GoalManifestSHA256, "the goal manifest", ref.SHA256)),
	)
}

func (r *Release) checkPolicy(p *Policy, _ ReleaseFiles) error {
	if p.Ceiling == nil {
		return nil
	}
	return r.origin().refuse(ExceedsAuthority, document.Within("capabilities", r.Contract.Capabilities.CheckWithin(p.Ceiling)))
}

func (p *Policy) checkOptional(t Type) error {
	if p.requires(t) {
		return TypeManifest.refuse(Missing, fmt.Errorf("trust policy version %d requires its %s, in the same submit", p.Version, t))
	}
	return nil
}

// CheckPeriod refuses a release whose contract or goal is not valid at now.
func (r *Release) CheckPeriod(now time.Time) error {
	code := OutsidePeriod
	if !now.Before(r.Contract.ExpiresAt.Instant()) {
		code = ContractExpired
	}
	if err := r.origin().refuse(code, r.Contract.Period().Covers(now)); err != nil || r.Goal == nil {
		return err
	}
	return TypeGoal.refuse(OutsidePeriod, r.Goal.Period().Covers(now))
}
