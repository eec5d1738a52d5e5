package audit

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// The folders that a store and a bundle have in common, and the store's heads.
const (
	admissionPrefix = "admissions/"
	documentPrefix  = "documents/"
	contractPrefix  = "contracts/"
	headPrefix      = "heads/"
)

// plainKey matches the names that a store takes, which are safe to print too.
var plainKey = document.Pattern(`^[\w~-][\w.~-]{0,199}(/[\w~-][\w.~-]{0,199}){0,3}$`)

// admissionKey is trust.AdmissionKey where only the deployment's id is known.
func admissionKey(id string, seq int64) string {
	return admissionPrefix + id + "/" + path.Base(trust.AdmissionKey(document.Deployment{}, seq))
}

// splitAdmissionKey returns the deployment id and the number that a key claims.
func splitAdmissionKey(key string) (id string, seq int64, err error) {
	id, number, _ := strings.Cut(strings.TrimPrefix(key, admissionPrefix), "/")
	seq, err = strconv.ParseInt(number, 10, 64)
	if err != nil || seq < 1 || document.CheckDigest("", id) != nil || key != admissionKey(id, seq) {
		return "", 0, errors.New("is not the name of an admission")
	}
	return id, seq, nil
}

// checkNamed refuses a document or a published contract that its key does not
// describe. Its signature is checked with the admission that names it.
func checkNamed(key string, data []byte) error {
	if key == (trust.Ref{SHA256: document.Digest(data)}).Key() {
		return nil
	}
	if e, err := document.ParseEnvelope(data); err == nil {
		digest := e.Digest()
		if key == trust.ContractKey(digest, e.KeyID) || strings.HasPrefix(key, documentPrefix+digest+"/") {
			return nil
		}
	}
	return errors.New("has been changed: it is not the document that it is named for")
}

// keysOf lists where an admission's documents are stored and its contracts published.
func keysOf(a *trust.Admission) []string {
	var keys []string
	for _, doc := range a.Documents() {
		if keys = append(keys, doc.Key()); doc.Type == trust.TypeContract {
			keys = append(keys, trust.ContractKey(doc.SHA256, doc.KeyID))
		}
	}
	return keys
}
