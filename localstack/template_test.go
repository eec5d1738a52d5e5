//go:build stack

package localstack

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/rollcall/rollcall/localstack/server"
)

// template is what CloudFormation says that a stack has. The suite reads policies
// from here and not from IAM, since LocalStack does not update a managed policy.
type template struct {
	Resources map[string]resource

	ids     map[string]string // what Ref gives, by logical id
	outputs map[string]string
	status  string
}

type resource struct {
	Type       string
	Properties map[string]any
}

func (s *stack) describe(t testing.TB) *template {
	ctx, stacks := t.Context(), cloudformation.NewFromConfig(s.admin)
	described := must(stacks.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name}))(t).Stacks[0]
	var body []byte
	if described.StackStatus == "CREATE_IN_PROGRESS" {
		body = must(os.ReadFile(filepath.Join(s.assembly, s.name+".template.json")))(t) // LocalStack has none to show yet
	} else {
		body = []byte(*must(stacks.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: &s.name}))(t).TemplateBody)
	}
	tpl := decode[*template](t, body)
	tpl.ids = map[string]string{
		"AWS::Partition": "aws", "AWS::Region": server.Region, "AWS::AccountId": server.Account, "AWS::StackId": arn("cloudformation", "stack/"+s.name),
	}
	for _, r := range must(stacks.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{StackName: &s.name}))(t).StackResources {
		tpl.ids[*r.LogicalResourceId] = sdk.ToString(r.PhysicalResourceId)
	}
	tpl.status, tpl.outputs = string(described.StackStatus), map[string]string{}
	for _, output := range described.Outputs {
		tpl.outputs[*output.OutputKey] = *output.OutputValue
	}
	return tpl
}

// only returns the logical id of the one resource of a type whose name in the construct starts so.
func (tpl *template) only(t testing.TB, kind, name string) string {
	t.Helper()
	var found []string
	for id, r := range tpl.Resources {
		if r.Type == kind && strings.HasPrefix(id, "Rollcall"+name) {
			found = append(found, id)
		}
	}
	if len(found) != 1 {
		t.Fatalf("got %q, want one %s named %s", found, kind, name)
	}
	return found[0]
}

func arn(service, name string) string {
	return strings.Join([]string{"arn:aws", service, server.Region, server.Account, name}, ":")
}

// resolver puts the deployed resources' names in place of a template's references.
type resolver struct {
	t testing.TB
	*template
}

func (s *stack) resolver(t testing.TB) resolver { return resolver{t, s.template} }

func (r resolver) arnOf(id string) string {
	switch kind, name := r.Resources[id].Type, r.ids[id]; kind {
	case "AWS::S3::Bucket":
		return "arn:aws:s3:::" + name
	case "AWS::DynamoDB::Table":
		return arn("dynamodb", "table/"+name)
	case "AWS::KMS::Key":
		return arn("kms", "key/"+name)
	case "AWS::SQS::Queue":
		return arn("sqs", path.Base(name))
	case "AWS::Events::EventBus":
		return arn("events", "event-bus/"+name)
	case "AWS::Lambda::Function":
		return arn("lambda", "function:"+name)
	default:
		return arn(kind, name) // policies only compare it with itself
	}
}

func (r resolver) resolve(value any) any {
	switch v := value.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = r.resolve(item)
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for name, member := range v {
			if name == "Ref" || strings.HasPrefix(name, "Fn::") {
				return r.intrinsic(name, r.resolve(member))
			}
			object[name] = r.resolve(member)
		}
		return object
	default:
		return value
	}
}

func (r resolver) intrinsic(name string, argument any) string {
	switch name {
	case "Ref":
		return r.ids[convert[string](r.t, argument)]
	case "Fn::GetAtt":
		return r.arnOf(convert[[]string](r.t, argument)[0])
	case "Fn::Join":
		parts := convert[[]any](r.t, argument)
		return strings.Join(convert[[]string](r.t, parts[1]), convert[string](r.t, parts[0]))
	}
	r.t.Fatalf("the suite cannot evaluate %s", name)
	return ""
}

// properties resolves a resource into a T, less the code's location in an account.
func properties[T any](r resolver, id string) T {
	wanted := maps.Clone(r.Resources[id].Properties)
	delete(wanted, "Code")
	return convert[T](r.t, r.resolve(wanted))
}

// each returns the resolved properties of every resource of a type, by logical id.
func each[T any](r resolver, kind string) map[string]T {
	found := map[string]T{}
	for id, resource := range r.Resources {
		if resource.Type == kind {
			found[id] = properties[T](r, id)
		}
	}
	return found
}
