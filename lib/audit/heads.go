package audit

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// checkHead holds a head to the admission that it names, and to the keys that may sign it.
// The store signs with a key of its own even where the policy lists none of them.
func (s *store) checkHead(key string) error {
	data, err := s.source(key)
	if err != nil {
		return err
	}
	e, err := document.ParseEnvelope(data)
	if err != nil {
		return err
	}
	label, err := document.ReadLabel(e.Payload)
	if err != nil || trust.HeadKey(label.Deployment) != key {
		return errors.New("is not the head of the deployment that it is named for")
	}
	head, _, err := trust.ParseHead(data, label.Deployment)
	if err != nil {
		return err
	}
	a, err := head.Admission(s.source)
	if err != nil {
		return faultf(key, "names an admission that the store does not hold: %v", err)
	}
	policy, err := trust.OpenPolicy(a, s.source, s.roots)
	if err != nil {
		return at(trust.AdmissionKey(a.Deployment, a.Seq), err)
	}
	switch err := (trust.HeadSigners{Own: s.own, Policy: policy, Revocations: a.Revocations}).Check(e); {
	case err == nil:
		return nil
	case len(s.own) == 0:
		return fmt.Errorf("could not be checked, since the audit was not given the store's own contract keys, and the policy does not vouch for it: %w", err)
	default:
		return fmt.Errorf("has no valid signature by one of the store's own contract keys, or by one that the policy allows: %w", err)
	}
}
