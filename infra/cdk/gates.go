package cdk

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
)

// GateAccess is the policies for gates' roles. None of them lists the bucket or reads evidence.
type GateAccess struct {
	// GatePolicies has a policy for each of GateDeployments, under AGENT/ENV as it was given.
	// Each reads that deployment's head and admissions, and whatever is named by a digest.
	GatePolicies map[string]awsiam.ManagedPolicy

	// GatePolicy reads every deployment while GateDeployments is empty or holds "*", and
	// otherwise none. It is for roles that have it already; give new ones GatePolicies.
	GatePolicy awsiam.ManagedPolicy
}

const (
	everyDeployment = "*"

	// A stack may have 200 outputs, and a bucket's policy 20 KB.
	maxGateDeployments     = 100
	maxWorkloadDeployments = 25
)

// What every gate reads. Only an admission tells a document's or a contract's digest.
var sharedByGates = []string{"documents/*", "contracts/*", "roots/*"}

// gateDeployment is one entry of GateDeployments.
type gateDeployment struct {
	name    string // AGENT/ENV
	id      string // its name in the bucket's keys
	account string // empty for the service's own
}

var gateEntry = regexp.MustCompile(`^(([^/@*\s]+)/([^/@*\s]+))(?:@(\d{12}))?$`)

func parseGateDeployment(entry string) (d gateDeployment, ok bool) {
	match := gateEntry.FindStringSubmatch(entry)
	if match == nil {
		return d, false
	}
	// The id is that of document.Deployment, which this module does not import.
	var joined []byte
	for _, escaped := range match[2:4] {
		name, err := url.PathUnescape(escaped)
		if err != nil {
			return d, false
		}
		joined = append(binary.BigEndian.AppendUint32(joined, uint32(len(name))), name...) //nolint:gosec // names are far below 4 GiB
	}
	id := sha256.Sum256(joined)
	return gateDeployment{match[1], hex.EncodeToString(id[:]), match[4]}, true
}

// gateDeployments returns the named deployments, and whether all others stay readable too.
func gateDeployments(entries []string) (named []gateDeployment, all bool) {
	for _, entry := range entries {
		if d, ok := parseGateDeployment(entry); ok {
			named = append(named, d)
		}
	}
	return named, len(entries) == 0 || slices.Contains(entries, everyDeployment)
}

func checkGateDeployments(entries, accounts []string) error {
	wellFormed := func(entry string) bool {
		_, ok := parseGateDeployment(entry)
		return ok || entry == everyDeployment
	}
	if err := checkEach("gate deployment", entries, wellFormed, "AGENT/ENV or AGENT/ENV@ACCOUNT, with any of / @ * % , or a space in a name escaped as in a URL"); err != nil {
		return err
	}
	named, _ := gateDeployments(entries)
	elsewhere := 0
	for _, d := range named {
		if d.account == "" {
			continue
		}
		if elsewhere++; !slices.Contains(accounts, d.account) {
			return fmt.Errorf("gate deployment %q: %s is not one of the workload accounts", d.name, d.account)
		}
	}
	if len(named) > maxGateDeployments || elsewhere > maxWorkloadDeployments {
		return fmt.Errorf("there are %d gate deployments, %d of them in workload accounts; the limits are %d and %d",
			len(named), elsewhere, maxGateDeployments, maxWorkloadDeployments)
	}
	return nil
}

func (d gateDeployment) keys() []string {
	return []string{"heads/" + d.id + ".json", "admissions/" + d.id + "/*"}
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// policyID names a deployment's policy and its output. The id keeps similar names apart.
func (d gateDeployment) policyID() string {
	plain := notAlphanumeric.ReplaceAllString(d.name, "")
	return "GatePolicy" + plain[:min(len(plain), 64)] + strings.ToUpper(d.id[:8])
}

func readObjectsOf(bucket awss3.IBucket, patterns ...string) statement {
	return allow("s3:GetObject", objects(bucket, patterns...)...)
}

// readUnnamed is what a gate reads with no deployment named for it.
func readUnnamed(bucket awss3.IBucket, all bool) statement {
	if all {
		return readObjectsOf(bucket, published...)
	}
	return readObjectsOf(bucket, sharedByGates...)
}

func newGateAccess(scope constructs.Construct, bucket awss3.IBucket, entries []string) GateAccess {
	named, all := gateDeployments(entries)
	access := GateAccess{
		GatePolicies: map[string]awsiam.ManagedPolicy{},
		// CloudFormation replaces a policy whose description changes, which roles that have it would prevent.
		GatePolicy: newPolicy(scope, "GatePolicy", "Reads rollcall's contracts, and no evidence", readUnnamed(bucket, all)),
	}
	made := map[string]awsiam.ManagedPolicy{} // a deployment may be listed once for each of its accounts
	for _, d := range named {
		if made[d.policyID()] == nil {
			made[d.policyID()] = newPolicy(scope, d.policyID(), "Reads the contracts of one deployment, and no evidence",
				readObjectsOf(bucket, append(d.keys(), sharedByGates...)...))
		}
		access.GatePolicies[d.name] = made[d.policyID()]
	}
	return access
}

func (r *Rollcall) addGatePolicies() {
	r.GateAccess = newGateAccess(r.Construct, r.EvidenceBucket, r.props.GateDeployments)
	r.output("GatePolicy", r.GatePolicy.ManagedPolicyArn())
	named, _ := gateDeployments(r.props.GateDeployments)
	for i, d := range named {
		if !slices.ContainsFunc(named[:i], func(earlier gateDeployment) bool { return earlier.policyID() == d.policyID() }) {
			r.output(d.policyID(), r.GatePolicies[d.name].ManagedPolicyArn())
		}
	}
}

// admitGates binds each workload account in the bucket's own policy, since an account's
// administrators can give its roles any policy that they like.
func (r *Rollcall) admitGates(accounts []awsiam.IPrincipal) {
	named, all := gateDeployments(r.props.GateDeployments)
	r.EvidenceBucket.AddToResourcePolicy(readUnnamed(r.EvidenceBucket, all).to(accounts...))
	for _, d := range named {
		if d.account != "" {
			r.EvidenceBucket.AddToResourcePolicy(readObjectsOf(r.EvidenceBucket, d.keys()...).to(awsiam.NewAccountPrincipal(d.account)))
		}
	}
}
