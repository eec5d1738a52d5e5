//go:build stack

package localstack

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/localstack/moto"
)

// change is CloudFormation's event for a custom resource, and the stack's status meanwhile.
type change struct {
	RequestType, StackStatus string
	set                      map[string]string // of the new properties
	answer                   string            // a part of it

	StackId                                   string //nolint:revive // CloudFormation's own name
	ResourceProperties, OldResourceProperties map[string]string
}

// invokeCustom runs the template's own code for a custom resource, under its role.
func (s *stack) invokeCustom(t *testing.T, name string, changes ...change) {
	t.Helper()
	var code any
	current := map[string]string{}
	for id, resource := range s.template.Resources {
		switch {
		case !strings.HasPrefix(id, "Rollcall"+name):
		case resource.Type == "AWS::Lambda::Function":
			code = convert[map[string]any](t, resource.Properties["Code"])["ZipFile"]
		case resource.Type == "AWS::CloudFormation::CustomResource":
			for property, value := range properties[map[string]any](s.resolver(t), id) {
				current[property] = fmt.Sprint(value)
			}
		}
	}
	for i := range changes {
		c := &changes[i]
		c.StackId, c.OldResourceProperties, c.ResourceProperties = s.name, current, maps.Clone(current)
		maps.Copy(c.ResourceProperties, c.set)
	}
	cmd := exec.CommandContext(t.Context(), moto.Python(t), "-I", "testdata/cloudformation.py")
	cmd.Env, cmd.Stderr = append(s.proxy.env(strings.ToLower(name)), "AWS_DEFAULT_REGION="+moto.Region), t.Output()
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return v == "AWS_PROFILE=" }) // boto3 would look for a profile with no name
	cmd.Stdin = bytes.NewReader(encode(t, map[string]any{"Code": code, "Events": changes}))
	answers := decode[[]string](t, must(cmd.Output())(t))
	for i, c := range changes {
		if !strings.Contains(answers[i], c.answer) {
			t.Errorf("%s of %v in %s: got %q, want %q", c.RequestType, c.set, c.StackStatus, answers[i], c.answer)
		}
	}
}

// start plays CloudFormation for the custom resource that begins the ledger.
func (s *stack) start(t testing.TB) {
	answers := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer answers.Close()
	must(s.functions[port.Evidence].invoke(t.Context(), map[string]string{"RequestType": "Create", "ResponseURL": answers.URL}))(t)
	s.rollcall(t, operator, 0, "doctor")
}

// guard comes after the rotation, when the stack has two of each key.
func (s *stack) guard(t *testing.T) {
	update := func(property, value, answer string) change {
		return change{RequestType: "Update", StackStatus: "UPDATE_IN_PROGRESS", set: map[string]string{property: value}, answer: answer}
	}
	rollback := update("LedgerKeys", "1", "SUCCESS")
	rollback.StackStatus = "UPDATE_ROLLBACK_IN_PROGRESS"
	s.invokeCustom(t, "Guard",
		change{RequestType: "Create", answer: "SUCCESS"},
		update("LedgerKeys", "10", "SUCCESS"),
		update("AuthorityKeys", "inventory manifest profile", "SUCCESS"),
		update("LedgerKeys", "1", "FAILED LedgerKeys would fall from 2 to 1"),
		update("ContractKeys", "1", "FAILED ContractKeys would fall"),
		update("AuthorityKeys", "manifest", "FAILED AuthorityKeys lacks inventory"),
		update("RootKey", "another", "FAILED The root key has changed"),
		update("Stage", "dev", "FAILED A production stack cannot"),
		rollback,
		change{RequestType: "Delete", answer: "SUCCESS"},
	)
}

// teardown makes a dev stack's stores beside the production one's.
func (s *stack) teardown(t *testing.T) {
	ctx, dev := t.Context(), emptyStack(t, moto.Server{Endpoint: *s.admin.BaseEndpoint})
	dev.template = dev.synthesize(t, "-stage", "dev")
	dev.resolver(t).publishOutputs(false)
	access := dev.resolver(t).access()
	access.denials = nil // CloudFormation deletes the bucket's policy first
	dev.proxy.change(func() { dev.proxy.access = access })

	store := must(aws.Find(ctx, s.admin, dev.name))(t)
	for _, version := range []string{"first", "second"} {
		check(t, store.Objects.Update(ctx, "ledger/checkpoint", func([]byte) ([]byte, error) { return []byte(version), nil }))
	}
	check(t, errors.Join(store.Transit.Create(ctx, "uploads/1", []byte("file")), store.Secrets.Put(ctx, "old", []byte("token")), s.store.Secrets.Put(ctx, "old", []byte("token"))))
	left := func() (n int) {
		for _, bucket := range []string{store.Settings.EvidenceBucket, store.Settings.TransitBucket} {
			page := must(s.s3.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &bucket}))(t)
			n += len(page.Versions) + len(page.DeleteMarkers)
		}
		if _, err := store.Secrets.Get(ctx, "old"); !errors.Is(err, port.ErrNotFound) {
			n++
		}
		return n
	}

	dev.invokeCustom(t, "Teardown", change{RequestType: "Delete", StackStatus: "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", answer: "SUCCESS"})
	equal(t, "what an update to production leaves", left(), 4)
	dev.invokeCustom(t, "Teardown", change{RequestType: "Delete", StackStatus: "DELETE_IN_PROGRESS", answer: "SUCCESS"})
	equal(t, "what deleting the stack leaves", left(), 0)
	must(s.store.Secrets.Get(ctx, "old"))(t)
	dev.callsAreAllowed(t)
}
