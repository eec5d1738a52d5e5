package trust

import (
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// signedWithin is how long after its issued_at a manifest is taken to have been signed.
// rollcall dates a document a minute back, and drops the fraction of a second.
const signedWithin = time.Minute + time.Second

// CheckNotProlonged refuses a manifest that moves the end of an overlap later, if that
// end was set after the manifest was signed. Its signer cannot have meant to undo it.
//
// This guards a submission and is no rule of the chain: gates and audits do not apply it.
func (a *Admitter) CheckNotProlonged(e *document.Envelope) error {
	m, err := document.Parse[Manifest](e.Payload)
	if err != nil || len(m.Overlap) == 0 || len(a.Current.Releases) < 2 {
		return err
	}
	ref := a.Current.Releases[0].Manifest.Ref
	current, err := admitted[Manifest](a.Source, TypeManifest, ref)
	if err != nil {
		return err
	}
	for i, o := range m.Overlap {
		end := current.overlapEnd(o.ReleaseID)
		if end == "" || !o.Until.Instant().After(end.Instant()) || !o.Until.Instant().After(a.Now) {
			continue
		}
		if later, err := a.admittedAfter(ref, m.IssuedAt.Instant().Add(signedWithin)); err != nil || !later {
			return err
		}
		return TypeManifest.refuse(StaleVersion, document.Invalid("overlap"+document.At(i)+".until",
			"would prolong release %s beyond %s, which manifest version %d set after this one's issued_at; make the manifest again",
			document.Quote(o.ReleaseID), end, current.Version))
	}
	return nil
}

// admittedAfter reports whether the current manifest, ref, came in after a time.
func (a *Admitter) admittedAfter(ref Ref, t time.Time) (bool, error) {
	at := a.Current
	for at.floor(TypeManifest).SHA256 == ref.SHA256 {
		if !at.Time.Instant().After(t) {
			return false, nil
		}
		var err error
		if at, err = at.Previous(a.Source); err != nil {
			return false, unusable("the chain of admissions", err)
		}
	}
	return true, nil
}
