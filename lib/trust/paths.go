package trust

import (
	"fmt"
	"regexp"

	"github.com/rollcall/rollcall/lib/document"
)

// Source returns the object stored under a key. It may be called from several goroutines at once.
type Source func(key string) ([]byte, error)

// AdmissionKey is where a deployment's admission number seq is stored.
func AdmissionKey(d document.Deployment, seq int64) string {
	return fmt.Sprintf("admissions/%s/%012d", d.ID(), seq)
}

// RootPrefix is where root documents are stored.
const RootPrefix = "roots/"

// RootKey is where a version of the root document is stored.
func RootKey(version int64) string { return fmt.Sprintf("%s%012d", RootPrefix, version) }

// UpgradePrefix is where upgrades are stored. Gates do not read them.
const UpgradePrefix = "upgrades/"

// UpgradeKey is where a deployment's upgrade to a level of rules is stored.
func UpgradeKey(d document.Deployment, level Rules) string {
	return fmt.Sprintf("%s%s/%06d", UpgradePrefix, d.ID(), level)
}

// HeadKey is where a deployment's head is stored.
func HeadKey(d document.Deployment) string { return "heads/" + d.ID() + ".json" }

// ContractPrefix is where a contract is published, once for each signer.
func ContractPrefix(digest string) string { return "contracts/" + digest + "/" }

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]*$`)

// ContractKey is where a contract is published. A kid that is unsafe in a path
// is replaced by a tilde and its digest.
func ContractKey(digest, kid string) string {
	if len(kid) > 128 || !plainName.MatchString(kid) {
		kid = "~" + document.Digest([]byte(kid))
	}
	return ContractPrefix(digest) + kid + ".json"
}

// Key is where the document is stored. A kid may come to name another key, so
// the signer is given by thumbprint.
func (r Ref) Key() string {
	if r.Thumbprint == "" {
		return "documents/" + r.SHA256 + "/unsigned"
	}
	return "documents/" + r.SHA256 + "/" + r.Thumbprint + ".json"
}
