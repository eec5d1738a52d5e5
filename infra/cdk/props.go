package cdk

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Stage decides whether the stack can be torn down.
type Stage string

// The stages.
const (
	Production Stage = "production" // COMPLIANCE locks; stores and keys outlive the stack
	Dev        Stage = "dev"        // GOVERNANCE locks; deleting the stack deletes its evidence
)

// Props configures the service.
type Props struct {
	// RootKey is the public key that signs trust policies, as a JWK or in PEM.
	RootKey string

	// FunctionsDir holds materialize/bootstrap, verify/bootstrap and
	// evidence/bootstrap, built for linux/arm64.
	FunctionsDir string

	Stage Stage // default Production

	// RetentionDays is how long each object is locked. Production has no default,
	// since nobody can shorten its locks. Dev's is 1.
	RetentionDays int

	// ContractKeys and LedgerKeys count generations, by default 1. Raise one to
	// rotate. An update that lowers one fails, since old signatures need the old keys.
	ContractKeys, LedgerKeys int

	// SubnetIDs and SecurityGroupIDs put verify in a VPC, to reach private collectors.
	SubnetIDs, SecurityGroupIDs []string

	VerifyMemoryMB int // default 1,769, which is one vCPU

	// VerifyConcurrency is how many runs may be under way at once. With the default of 5
	// the stack fits a new account's quota of 10 concurrent functions.
	VerifyConcurrency int

	// WorkloadAccounts may send events, and let their gates read contracts.
	WorkloadAccounts []string

	// GateDeployments names the deployments whose gates read from S3, each as AGENT/ENV,
	// or as AGENT/ENV@ACCOUNT for gates in a workload account. Each gets its own policy.
	// While the list is empty or holds "*", GatePolicy and the workload accounts read all.
	GateDeployments []string

	// AuthorityKeys names KMS keys to make for those who sign documents.
	AuthorityKeys []string

	// GitHubSubjects are the exact OIDC subjects that may assume a release role,
	// as in repo:ORG@ID/REPO@ID:environment:production. A repository from before
	// 15 July 2026 may still send its names without the ids. GitHubSigns lists those of
	// AuthorityKeys that the role may sign with.
	GitHubSubjects, GitHubSigns []string
}

const (
	maxRetentionDays = 36500

	// Each key's ARN is in the functions' environment, which holds 4 KB.
	maxKeys = 20
)

var (
	accountID     = regexp.MustCompile(`^\d{12}$`)
	keyName       = regexp.MustCompile(`^[a-z][a-z0-9]{0,31}$`)
	githubSubject = regexp.MustCompile(`^[a-z_]+:[^*?]+$`)
)

// resolve fills in the defaults, and reports the first fault.
func (p Props) resolve() (_ Props, err error) {
	if p.RootKey, err = rootKeyPEM(p.RootKey); err != nil {
		return p, fmt.Errorf("the root key %w", err)
	}
	if p.Stage = cmp.Or(p.Stage, Production); p.Stage == Dev {
		p.RetentionDays = cmp.Or(p.RetentionDays, 1)
	}
	p.ContractKeys, p.LedgerKeys, p.VerifyMemoryMB = cmp.Or(p.ContractKeys, 1), cmp.Or(p.LedgerKeys, 1), cmp.Or(p.VerifyMemoryMB, 1769)
	p.VerifyConcurrency = cmp.Or(p.VerifyConcurrency, 5)
	switch {
	case p.Stage != Production && p.Stage != Dev:
		return p, fmt.Errorf("the stage is %q; want %s or %s", p.Stage, Production, Dev)
	case p.RetentionDays == 0:
		return p, errors.New("production needs a retention period in days: until it ends nobody, not even AWS, can delete the evidence")
	case p.RetentionDays < 1 || p.RetentionDays > maxRetentionDays:
		return p, fmt.Errorf("the retention period is %d days; want 1 to %d", p.RetentionDays, maxRetentionDays)
	case p.ContractKeys < 1 || p.LedgerKeys < 1 || p.ContractKeys > maxKeys-p.LedgerKeys:
		return p, fmt.Errorf("there are %d contract keys and %d ledger keys; want at least 1 of each and at most %d in all", p.ContractKeys, p.LedgerKeys, maxKeys)
	case p.VerifyMemoryMB < 128 || p.VerifyMemoryMB > 10240:
		return p, fmt.Errorf("verify's memory is %d MB; want 128 to 10240", p.VerifyMemoryMB)
	case p.VerifyConcurrency < 2 || p.VerifyConcurrency > 1000:
		return p, fmt.Errorf("verify's concurrency is %d; want 2 to 1000", p.VerifyConcurrency)
	case (len(p.SubnetIDs) == 0) != (len(p.SecurityGroupIDs) == 0):
		return p, errors.New("a VPC needs both subnets and security groups")
	case len(p.GitHubSigns) > 0 && len(p.GitHubSubjects) == 0:
		return p, errors.New("GitHub is given keys to sign with, and no subjects")
	}
	return p, cmp.Or(
		checkEach("workload account", p.WorkloadAccounts, accountID.MatchString, "12 digits"),
		checkEach("authority key", p.AuthorityKeys, keyName.MatchString, "up to 32 lower-case letters and digits"),
		checkEach("GitHub subject", p.GitHubSubjects, githubSubject.MatchString, "a whole subject with no wildcard, as in repo:ORG@ID/REPO@ID:environment:NAME"),
		checkEach("GitHub signing key", p.GitHubSigns, func(name string) bool { return slices.Contains(p.AuthorityKeys, name) }, "one of the authority keys"),
		checkGateDeployments(p.GateDeployments, p.WorkloadAccounts),
		p.checkFunctions(),
	)
}

func checkEach(what string, values []string, good func(string) bool, want string) error {
	for i, value := range values {
		if !good(value) {
			return fmt.Errorf("%s %q: want %s", what, value, want)
		}
		if slices.Contains(values[:i], value) {
			return fmt.Errorf("%s %q is listed twice", what, value)
		}
	}
	return nil
}

func (p Props) checkFunctions() error {
	for _, name := range []string{"materialize", "verify", "evidence"} {
		if _, err := os.Stat(filepath.Join(p.FunctionsDir, name, "bootstrap")); err != nil {
			return fmt.Errorf("the functions are not built (make functions): %w", err)
		}
	}
	return nil
}
