//go:build stack

package localstack

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
)

func (s *stack) callsAreAllowed(t *testing.T) {
	s.proxy.change(func() {
		for _, fault := range slices.Compact(slices.Sorted(slices.Values(s.proxy.forbidden))) {
			t.Error(fault)
		}
		t.Logf("%d calls were judged", len(s.proxy.calls))
	})
}

// Lambda itself writes the logs, reads the queues, and checks a caller of the function URL.
var usedByLambda = oneOrMore{"logs:*", "sqs:ReceiveMessage", "sqs:DeleteMessage", "lambda:Invoke*"}

func (s *stack) rightsAreUsed(t *testing.T) {
	calls := s.proxy.all()
	for _, who := range []string{"materialize", "verify", "evidence", releaser, gate, auditor} {
		for _, right := range s.proxy.access.identities[who].writes() {
			if usedByLambda.match(right.Action[0]) {
				continue
			}
			if !slices.ContainsFunc(calls, func(c *call) bool { return c.who == who && slices.ContainsFunc(c.requests, right.covers) }) {
				t.Errorf("%s never used %s on %s %v", who, right.Action, right.Resource, right.Condition)
			}
		}
	}
}

// policiesRefuse asks who may do what. It makes no call.
func (s *stack) policiesRefuse(t *testing.T) {
	with := func(key, value string) map[string][]string { return map[string][]string{key: {value}} }
	creating, replacing := with("s3:if-none-match", "*"), with("s3:if-match", "etag")
	evidence, transit := "arn:aws:s3:::"+s.EvidenceBucket+"/", "arn:aws:s3:::"+s.TransitBucket+"/"
	log := "arn:aws:s3:::" + s.LogBucket + "/"
	rows, secret := arn("dynamodb", "table/"+s.RowsTable), arn("secretsmanager", "secret:"+s.SecretPrefix)
	signing := with("kms:SigningAlgorithm", "ECDSA_SHA_256")
	lockFor := func(days string) map[string][]string {
		return map[string][]string{"s3:object-lock-mode": {"COMPLIANCE"}, "s3:object-lock-remaining-retention-days": {days}}
	}
	api := slices.Collect(maps.Values(each[struct{ TargetFunctionArn string }](s.resolver(t), "AWS::Lambda::Url")))[0].TargetFunctionArn

	for _, c := range []struct {
		request
		only string
	}{
		{request{"kms:Sign", s.ContractKeys[0], signing}, "materialize"},
		{request{"kms:Sign", s.LedgerKeys[0], signing}, "evidence"},
		{request{"s3:PutObject", evidence + "admissions/1/1", creating}, "materialize"},
		{request{"s3:PutObject", evidence + "upgrades/1/2", creating}, "materialize"},
		{request{"s3:PutObject", evidence + "upgrades/1/2", replacing}, ""},
		{request{"s3:PutObject", evidence + "heads/1.json", replacing}, "materialize"},
		{request{"s3:PutObject", evidence + "commits/1", creating}, "evidence"},
		{request{"s3:PutObject", evidence + "checkpoints/2027-01-31", creating}, "evidence"},
		{request{"s3:PutObject", evidence + "checkpoints/2027-01-31", replacing}, ""},
		{request{"s3:PutObject", evidence + "ledger/checkpoint", replacing}, ""},
		{request{"s3:PutObject", evidence + "ledger/tile/0/000", creating}, ""},
		{request{"s3:PutObject", log + "ledger/checkpoint", replacing}, "evidence"},
		{request{"s3:PutObject", log + "ledger/checkpoint", nil}, ""},
		{request{"s3:PutObject", log + "ledger/tile/0/000", creating}, "evidence"},
		{request{"s3:PutObject", log + "ledger/tile/0/000", replacing}, ""},
		{request{"s3:DeleteObject", log + "ledger/tile/0/000.p/1", nil}, "evidence"},
		{request{"s3:DeleteObject", log + "ledger/tile/0/000", nil}, ""},
		{request{"s3:DeleteObjectVersion", log + "ledger/tile/0/000", nil}, ""},
		{request{"s3:DeleteObject", log + "ledger/checkpoint", nil}, ""},
		{request{"s3:GetObject", log + "ledger/checkpoint", nil}, "auditor evidence materialize operator release verify"},
		{request{"s3:PutObjectRetention", evidence + "admissions/1/1", lockFor("10")}, "evidence materialize operator"},
		{request{"s3:PutObjectRetention", evidence + "admissions/1/1", lockFor("13")}, "operator"},
		{request{"s3:PutObject", evidence + "records/1.json", replacing}, ""},
		{request{"s3:PutObject", evidence + "replay/first", creating}, "verify"},
		{request{"s3:PutObject", evidence + "replay/recoveries/1", creating}, "operator"},
		{request{"s3:PutObject", transit + "inbox/verify/1", creating}, "verify"},
		{request{"s3:PutObject", transit + "replies/1", creating}, "materialize"},
		{request{"s3:PutObjectRetention", evidence + "commits/1", lockFor("36500")}, "operator"},
		{request{"s3:DeleteObject", evidence + "records/1.json", nil}, ""},
		{request{"s3:DeleteObjectVersion", evidence + "records/1.json", nil}, ""},
		{request{"s3:GetObject", evidence + "contracts/1/1.json", with("aws:SecureTransport", "false")}, ""},
		{request{"s3:GetObject", evidence + "roots/1", nil}, "auditor evidence gate materialize operator release verify"},
		{request{"s3:GetObject", evidence + "records/1.json", nil}, "auditor evidence materialize operator release verify"},
		{request{"s3:ListBucket", strings.TrimSuffix(evidence, "/"), with("s3:prefix", "heads/")}, "auditor evidence materialize operator release verify"},
		{request{"dynamodb:PutItem", arn("dynamodb", "table/"+s.ReplayTable), nil}, "operator verify"},
		{request{"dynamodb:DeleteItem", arn("dynamodb", "table/"+s.ReplayTable), nil}, "operator"},
		{request{"dynamodb:PutItem", rows, with("dynamodb:LeadingKeys", "ledger/state")}, "evidence operator"},
		{request{"dynamodb:PutItem", rows, with("dynamodb:LeadingKeys", "plans")}, "materialize operator"},
		{request{"secretsmanager:GetSecretValue", secret + document.Digest(nil) + "-suffix", nil}, "operator verify"},
		{request{"secretsmanager:GetSecretValue", secret + "webhook-suffix", nil}, "evidence operator"},
		{request{"events:PutEvents", s.EventBus, with("events:source", "rollcall.evidence")}, "evidence operator"},
		{request{"lambda:InvokeFunction", api, nil}, "operator"},
		{request{"lambda:InvokeFunction", api, with("lambda:InvokedViaFunctionUrl", "true")}, "auditor operator release"},
	} {
		allowed := slices.DeleteFunc(slices.Sorted(maps.Keys(s.proxy.access.identities)), func(who string) bool { return !s.proxy.access.allows(who, c.request) })
		equal(t, fmt.Sprint("who may ", c.request), strings.Join(allowed, " "), c.only)
	}
	for step, queue := range s.Queues {
		for _, action := range []string{"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"} {
			equal(t, fmt.Sprint(step, "'s mapping may ", action), s.proxy.access.allows(string(step), request{action, arn("sqs", path.Base(queue)), nil}), true)
		}
	}
}
