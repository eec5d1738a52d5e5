//go:build stack

package localstack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
)

// healthyAtOnce runs straight after the first deployment.
func (s *stack) healthyAtOnce(t *testing.T) {
	equal(t, "the stack's status", s.template.status, "CREATE_COMPLETE")
	s.rollcall(t, operator, 0, "doctor")
	s.rollcall(t, auditor, 0, "audit")
	for _, f := range s.functions {
		equal(t, f.step+"'s errors", strings.Join(f.lines(`"level":"ERROR"`), ""), "")
	}
}

// failedFirstDeployment disables the keys of a production stack just as its ledger is to begin.
func (s *stack) failedFirstDeployment(t *testing.T) {
	ctx, keys := t.Context(), kms.NewFromConfig(s.admin)
	var once sync.Once
	var policies atomic.Pointer[access]
	s.proxy.intercept(t, func(*call) bool {
		once.Do(func() {
			// Once the stack has rolled back, its resources have no names to put in the policies.
			policies.Store(resolver{t, s.describe(t)}.access())
			for _, key := range must(keys.ListKeys(ctx, nil))(t).Keys {
				must(keys.DisableKey(ctx, &kms.DisableKeyInput{KeyId: key.KeyId}))(t)
			}
		})
		return false
	})
	documenttest.WantError(t, s.runCDK(t, withKeys(1)...), "DisabledException")
	s.proxy.enforce(policies.Load())

	left := must(cloudformation.NewFromConfig(s.admin).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name}))(t).Stacks[0]
	equal(t, "the stack's status", left.StackStatus, "ROLLBACK_COMPLETE")
	equal(t, "its termination protection", *left.EnableTerminationProtection, false)
	s.wantNothingLeft(t)
}

// ask sends a custom resource's deployed function one request, and returns its answer. It costs far less than a deployment.
func (s *stack) ask(t *testing.T, name, requestType string, set map[string]string) string {
	current := map[string]string{}
	for property, value := range properties[map[string]any](s.resolver(t), s.template.only(t, "AWS::CloudFormation::CustomResource", capitalized(name))) {
		current[property] = fmt.Sprint(value)
	}
	wanted := maps.Clone(current)
	maps.Copy(wanted, set)
	answers := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var answer struct{ Status, Reason string }
		err := json.UnmarshalRead(r.Body, &answer)
		answers <- fmt.Sprint(answer.Status, " ", answer.Reason, " ", err)
	}))
	defer receiver.Close()
	check(t, s.function(t, name).invoke(t.Context(), map[string]any{
		"RequestType": requestType, "ResponseURL": receiver.URL, "StackId": s.name, "RequestId": rand.Text(), "LogicalResourceId": name,
		"OldResourceProperties": current, "ResourceProperties": wanted,
	}))
	if len(answers) == 0 {
		t.Fatalf("%s sent no answer", name)
	}
	return <-answers
}

// guard comes after the rotation, when the stack has two of each key.
func (s *stack) guard(t *testing.T) {
	for _, c := range [][3]string{
		{"LedgerKeys", "10", "SUCCESS"},
		{"AuthorityKeys", "inventory manifest profile", "SUCCESS"},
		{"LedgerKeys", "1", "FAILED LedgerKeys would fall from 2 to 1"},
		{"ContractKeys", "1", "FAILED ContractKeys would fall"},
		{"AuthorityKeys", "manifest", "FAILED AuthorityKeys lacks inventory"},
		{"RootKey", "another", "FAILED The root key has changed"},
		{"Stage", "dev", "FAILED A production stack cannot"},
	} {
		if answer := s.ask(t, "guard", "Update", map[string]string{c[0]: c[1]}); !strings.HasPrefix(answer, c[2]) {
			t.Errorf("%s=%s: got %q, want %q", c[0], c[1], answer, c[2])
		}
	}
	if answer := s.ask(t, "guard", "Delete", nil); !strings.HasPrefix(answer, "SUCCESS") {
		t.Errorf("deleting the guard: %s", answer)
	}
}

// refusedUpdate changes the root, so the guard would refuse the way back too, did it not know a rollback.
func (s *stack) refusedUpdate(t *testing.T) {
	d, before := s.newSite(t, 1).release(), s.template
	another := publicKeyFile(t, must(document.GenerateKey(document.Ed25519, "root"))(t))
	documenttest.WantError(t, s.tryDeploy(t, append(roomy(3), "-root-key", another)...), "The root key has changed")

	equal(t, "the stack's status", s.template.status, "UPDATE_ROLLBACK_COMPLETE")
	equal(t, "its resources", s.template.ids, before.ids)
	equal(t, "its outputs", s.template.outputs, before.outputs)
	equal(t, "its template", s.template.Resources, before.Resources)
	d.verify(readback.Pass, readback.ReasonComplete)
	s.rollcall(t, auditor, 0, "audit")
}

// teardown destroys a dev stack that has evidence, uploads and secrets.
func (s *stack) teardown(t *testing.T) {
	ctx, secrets := t.Context(), secretsmanager.NewFromConfig(s.admin)
	neighbor := strings.TrimSuffix(s.SecretPrefix, "/") + "-other/token"
	must(secrets.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &neighbor, SecretString: new("token")}))(t)
	check(t, errors.Join(s.store.Transit.Create(ctx, "uploads/1", []byte("file")), s.store.Secrets.Put(ctx, "old", []byte("token"))))

	// An update to production deletes the resource too, while the stack is not being deleted.
	since := s.proxy.watch()
	equal(t, "the answer", strings.Fields(s.ask(t, "teardown", "Delete", nil))[0], "SUCCESS")
	equal(t, "what it then deletes", len(matching(since(), "s3:DeleteObjectVersion"))+len(matching(since(), "secretsmanager:DeleteSecret")), 0)

	// The bucket's policy bans deletes. It is lifted here only once CloudFormation has really deleted it.
	access := s.resolver(t).access()
	access.denials = nil
	s.proxy.intercept(t, func(c *call) bool {
		if c.who == "teardown" {
			if _, err := s.s3.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &s.EvidenceBucket}); err != nil {
				s.proxy.enforce(access)
			}
		}
		return false
	})
	check(t, s.local.Destroy(ctx, s.assembly))

	// LocalStack would empty a bucket itself, which CloudFormation does not.
	for _, bucket := range []string{s.EvidenceBucket, s.LogBucket, s.TransitBucket} {
		if !slices.ContainsFunc(matching(since(), "s3:DeleteObjectVersion"), func(c *call) bool { return strings.Contains(c.requests[0].resource, bucket) }) {
			t.Errorf("the teardown did not empty %s", bucket)
		}
	}
	s.wantNothingLeft(t)
	var left []string
	for _, secret := range must(secrets.ListSecrets(ctx, nil))(t).SecretList {
		left = append(left, *secret.Name)
	}
	equal(t, "secrets", left, []string{neighbor})
	if _, err := s.store.Secrets.Get(ctx, "old"); !errors.Is(err, port.ErrNotFound) {
		t.Errorf("reading a secret of the stack: %v", err)
	}
	_, err := cloudformation.NewFromConfig(s.admin).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name})
	documenttest.WantError(t, err, "does not exist")
}

func (s *stack) wantNothingLeft(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	for _, bucket := range must(s.s3.ListBuckets(ctx, nil))(t).Buckets {
		if strings.HasPrefix(*bucket.Name, s.name) {
			t.Errorf("the bucket %s is left", *bucket.Name)
		}
	}
	keys := kms.NewFromConfig(s.admin)
	for _, key := range must(keys.ListKeys(ctx, nil))(t).Keys {
		if described := must(keys.DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: key.KeyId}))(t).KeyMetadata; strings.HasPrefix(*described.Description, s.name) {
			equal(t, "the state of "+*described.Description, described.KeyState, "PendingDeletion")
		}
	}
	equal(t, "tables", len(must(dynamodb.NewFromConfig(s.admin).ListTables(ctx, nil))(t).TableNames), 0)
	equal(t, "queues", len(must(s.sqs.ListQueues(ctx, &sqs.ListQueuesInput{QueueNamePrefix: &s.name}))(t).QueueUrls), 0)
	equal(t, "functions", len(must(s.lambda.ListFunctions(ctx, &lambda.ListFunctionsInput{}))(t).Functions), 0)
}
