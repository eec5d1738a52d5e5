package gate

import (
	"cmp"
	"fmt"
	"io/fs"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// hold opens the release as the admission names it. Where the source fails, the
// view stays as it was.
func (v *view) hold(releaseID string, source trust.Source) error {
	admitted := v.admission.Release(releaseID)
	if admitted == nil {
		return nil // withdraws has stopped the gate
	}
	if v.held != nil {
		source = v.held.files.before(source)
	}
	held, err := v.open(admitted, &v.admission.Releases[0], source)
	if _, refused := trust.AsRefusal(err); refused {
		v.stopped = cmp.Or(v.stopped, Unauthorized.because(err))
	}
	if err != nil {
		return err
	}
	v.held, v.stopped = held, v.revokes(admitted, &v.admission.Releases[0])
	return nil
}

func (v *view) open(own, newest *trust.ReleaseRefs, source trust.Source) (*holding, error) {
	h := &holding{files: objects{}, head: v.head}
	source = h.files.record(source)
	var err error
	if h.release, h.newest, err = v.policy.OpenHeld(own, newest, source); err != nil {
		return nil, err
	}
	return h, h.release.CheckPublished(source)
}

// withdraws finds what stops the gate without anything more being fetched.
func (v *view) withdraws(releaseID string) *Error {
	var revoked, unauthorized *Error
	if h := v.held; h != nil {
		revoked = v.revokes(&h.release.Refs, &h.newest.Refs)
		_, err := v.open(&h.release.Refs, &h.newest.Refs, h.files.before(nothing))
		unauthorized = Unauthorized.because(err)
	}
	admitted := v.admission.Release(releaseID)
	if admitted == nil {
		return cmp.Or(revoked, Inactive.because(
			fmt.Errorf("release %s is not in admission %d", document.Quote(releaseID), v.admission.Seq)))
	}
	return cmp.Or(revoked, v.revokes(admitted, &v.admission.Releases[0]), unauthorized)
}

func nothing(string) ([]byte, error) { return nil, fs.ErrNotExist }

func (v *view) revokes(own, newest *trust.ReleaseRefs) *Error {
	return Revoked.because(v.admission.Revocations.CheckHeld(own, newest))
}

// replaces stops a contract whose successor could not be had. It is asked only
// after that has failed, so that an ordinary swap leaves no gap.
func (v *view) replaces() *Error {
	if v.held == nil {
		return nil
	}
	held := &v.held.release.Refs
	admitted := v.admission.Release(held.ReleaseID)
	if admitted != nil && admitted.Contract.SHA256 == held.Contract.SHA256 {
		return nil
	}
	return Inactive.because(fmt.Errorf("admission %d has replaced contract %s", v.admission.Seq, held.Contract.SHA256))
}

// objects are stored objects by key. Keeping a release's files lets a new policy
// judge them again, whatever the source withholds.
type objects map[string][]byte

// before looks in o first.
func (o objects) before(source trust.Source) trust.Source {
	return func(key string) ([]byte, error) {
		if data, ok := o[key]; ok {
			return data, nil
		}
		return source(key)
	}
}

// record adds what is read to o.
func (o objects) record(source trust.Source) trust.Source {
	return func(key string) ([]byte, error) {
		data, err := source(key)
		if err == nil {
			o[key] = data
		}
		return data, err
	}
}
