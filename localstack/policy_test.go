//go:build stack

package localstack

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// This is IAM's logic within one account, for the part of its language that the
// template uses: a call needs an identity's Allow, and any Deny prevails.

type policy struct{ Statement []statement }

type statement struct {
	Effect                        string
	Action, Resource, NotResource oneOrMore
	Principal                     any
	Condition                     map[string]map[string]oneOrMore
	Sid                           string
	Unknown                       map[string]any `json:",embed"`
}

type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(o))
}

// request is one question to IAM. A call may raise several.
type request struct {
	action, resource string
	context          map[string][]string
}

func like(pattern, value string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	prefix, _, _ := strings.Cut(strings.ReplaceAll(pattern, "?", "*"), "*")
	return strings.HasPrefix(value, prefix) && regexp.MustCompile("^"+expression+"$").MatchString(value)
}

func (o oneOrMore) match(value string) bool {
	return slices.ContainsFunc(o, func(pattern string) bool { return like(pattern, value) })
}

func (s statement) covers(r request) bool {
	if len(s.Unknown) > 0 {
		panic(fmt.Sprint("the suite cannot judge ", s.Unknown))
	}
	if !s.Action.match(r.action) || s.NotResource.match(r.resource) || !s.Resource.match(r.resource) {
		return false
	}
	for operator, conditions := range s.Condition {
		for key, wanted := range conditions {
			if !holds(operator, wanted, r.context[key]) {
				return false
			}
		}
	}
	return true
}

func holds(operator string, wanted oneOrMore, values []string) bool {
	switch operator {
	case "Null":
		return wanted[0] == strconv.FormatBool(len(values) == 0)
	case "StringEquals", "Bool":
		return len(values) == 1 && slices.Contains(wanted, values[0])
	case "StringLike":
		return len(values) == 1 && wanted.match(values[0])
	case "ArnNotEquals":
		return !slices.ContainsFunc(values, wanted.match)
	case "ForAllValues:StringLike":
		return !slices.ContainsFunc(values, func(value string) bool { return !wanted.match(value) })
	case "NumericLessThanEquals":
		limit, _ := strconv.Atoi(wanted[0])
		value, err := strconv.Atoi(strings.Join(values, " "))
		return err == nil && value <= limit
	}
	panic("the suite cannot judge the operator " + operator)
}

// identity is a role, or someone who has only one of the managed policies.
type identity struct {
	arn string
	policy
}

// access is all of a template's policies.
type access struct {
	identities map[string]identity // by access key
	denials    []statement         // of buckets, keys, queues and the topic
}

// The callers besides the functions.
const (
	auditor  = "auditor"
	releaser = "release"
	gate     = "gate"
	operator = "operator" // an administrator, whom only the resources' own policies bind
)

func (r resolver) access() *access {
	a := &access{identities: map[string]identity{
		operator: {"administrator", policy{[]statement{{Effect: "Allow", Action: oneOrMore{"*"}, Resource: oneOrMore{"*"}}}}},
	}}
	type attached struct {
		PolicyDocument, KeyPolicy policy
		Roles                     []string
		Bucket                    string
	}
	for id, p := range each[attached](r, "AWS::IAM::Policy") {
		a.identities[nameBefore("Role", id)] = identity{arn("AWS::IAM::Role", p.Roles[0]), p.PolicyDocument}
	}
	for id, p := range each[attached](r, "AWS::IAM::ManagedPolicy") {
		name := nameBefore("Policy", id) // the release role has a policy of its own too
		a.identities[name] = identity{id, policy{append(a.identities[name].Statement, p.PolicyDocument.Statement...)}}
	}
	for _, kind := range []string{"S3::BucketPolicy", "KMS::Key", "SQS::QueuePolicy", "SNS::TopicPolicy"} {
		for id, p := range each[attached](r, "AWS::"+kind) {
			for _, s := range append(p.PolicyDocument.Statement, p.KeyPolicy.Statement...) {
				if kind == "KMS::Key" {
					s.Resource = oneOrMore{r.arnOf(id)} // in a key's policy, * is that key
				}
				if s.NotResource != nil {
					s.Resource = oneOrMore{"arn:aws:s3:::" + p.Bucket + "/*"} // a bucket's policy binds no other bucket
				}
				if s.Effect == "Deny" {
					a.denials = append(a.denials, s)
				}
			}
		}
	}
	return a
}

// nameBefore turns a logical id such as RollcallVerifyRole1A2B into "verify".
func nameBefore(word, id string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(id, "Rollcall"), word)
	return strings.ToLower(name)
}

// refusal says why a call is not allowed, or is empty.
func (a *access) refusal(c *call) string {
	for _, r := range c.requests {
		if !a.allows(c.who, r) {
			return fmt.Sprintf("%s may not %s on %s %v", c.who, r.action, r.resource, r.context)
		}
	}
	return ""
}

// allows takes a call to come over TLS, as the SDK's do on AWS, unless it says otherwise.
func (a *access) allows(who string, r request) bool {
	context := map[string][]string{"aws:PrincipalArn": {a.identities[who].arn}, "aws:SecureTransport": {"true"}}
	maps.Copy(context, r.context)
	r.context = context
	allowed := false
	for _, s := range slices.Concat(a.identities[who].Statement, a.denials) {
		if s.covers(r) {
			if allowed = s.Effect == "Allow"; !allowed {
				break
			}
		}
	}
	return allowed
}

// writes splits an identity's rights to write into one statement for each
// action, resource and row partition.
func (i identity) writes() (split []statement) {
	reads := regexp.MustCompile(`:(Get|List|Describe|Query|BatchGet)`)
	for _, s := range i.Statement {
		partitions := s.Condition["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]
		for _, action := range slices.DeleteFunc(slices.Clone(s.Action), reads.MatchString) {
			for _, resource := range s.Resource {
				one := statement{Effect: s.Effect, Action: oneOrMore{action}, Resource: oneOrMore{resource}}
				if partitions == nil {
					split = append(split, one)
				}
				for _, partition := range partitions {
					one.Condition = map[string]map[string]oneOrMore{"ForAllValues:StringLike": {"dynamodb:LeadingKeys": {partition}}}
					split = append(split, one)
				}
			}
		}
	}
	return split
}
