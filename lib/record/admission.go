package record

import (
	"github.com/rollcall/rollcall/lib/trust"
)

// Rules logs the upgrade that binds an admission. Its stored bytes follow from these
// two numbers and the chain, so an audit can tell if it is removed or changed.
type Rules struct {
	Level trust.Rules `json:"level"`
	From  int64       `json:"from_admission"`
}

// OfAdmission returns the record of an admission under an upgrade, or under nil for the
// first rules. It depends on nothing else, so one that a crash left unlogged is logged
// later with the same bytes.
func OfAdmission(a *trust.Admission, under *trust.Upgrade) *Record {
	r := about(a, KindAdmission, Admitted)
	if under != nil {
		r.SchemaVersion, r.Rules = SchemaV2, &Rules{under.Rules, under.From}
	}
	if a.Change == trust.TypeRevocation {
		r.Kind = KindRevocation
	}
	r.Reason = string(a.Change)
	return r
}

// OfPublication returns the record of the contract that an admission brought.
func OfPublication(a *trust.Admission, policy *trust.Policy, release *trust.Release) *Record {
	r := about(a, KindPublication, Published)
	contract := release.Refs.Contract
	r.Publication = &Publication{
		Binding:  *release.Manifest.Binding(),
		Key:      trust.ContractKey(contract.SHA256, contract.KeyID),
		Compared: release.Comparisons(policy),

		Evaluation: release.Evaluation.Summary(),
	}
	return r
}

func about(a *trust.Admission, kind, status string) *Record {
	r := &Record{
		SchemaVersion: Schema, AttemptID: AttemptIDFor(kind, a.Digest()), Kind: kind, Time: a.Time,
		Deployment: a.Deployment, Status: status, Trigger: a.Submitter,
	}
	r.About(a)
	return r
}
