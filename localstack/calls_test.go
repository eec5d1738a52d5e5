//go:build stack

package localstack

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// call is one request to an AWS service.
type call struct {
	who       string // a function, or a kind of person
	operation string // such as dynamodb:TransactWriteItems
	key       string // of an S3 object
	body      []byte
	requests  []request // what IAM would be asked

	status     int
	replyBytes int
}

var credential = regexp.MustCompile(`Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/`)

// lambdaActions are those that doctor needs, by the ends of their paths.
var lambdaActions = map[string]string{"event-source-mappings": "ListEventSourceMappings", "account-settings": "GetAccountSettings"}

// parse works out what IAM would be asked. An operation that it does not know
// raises a request that only an administrator's policy allows.
func (s *stack) parse(r *http.Request, body []byte) (*call, error) {
	signed := credential.FindStringSubmatch(r.Header.Get("Authorization"))
	if signed == nil {
		return nil, fmt.Errorf("%s %s is not signed", r.Method, r.URL)
	}
	c, service := &call{who: signed[1], body: body}, signed[2]
	_, target, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch {
	case service == "s3":
		c.parseS3(r)
		return c, nil
	case service == "lambda":
		c.operation = "lambda:" + cmp.Or(lambdaActions[path.Base(r.URL.Path)], r.URL.Path)
		c.ask(c.operation, "*", nil)
		return c, nil
	case isJSON:
		c.operation = service + ":" + target
		return c, s.parseJSON(c)
	}
	form, err := url.ParseQuery(string(body))
	c.operation = service + ":" + form.Get("Action")
	stack := form.Get("StackName")
	if parts := strings.Split(stack, "/"); len(parts) > 1 {
		stack = parts[1] // of an ARN
	}
	c.ask(c.operation, cmp.Or(form.Get("TopicArn"), arn(service, "stack/"+stack)), nil)
	return c, err
}

func (c *call) ask(action, resource string, context map[string][]string) {
	c.requests = append(c.requests, request{action, resource, context})
}

func (c *call) parseS3(r *http.Request) {
	path, query := strings.Trim(r.URL.Path, "/"), r.URL.Query()
	_, c.key, _ = strings.Cut(path, "/")
	context := map[string][]string{
		"s3:if-none-match": r.Header.Values("If-None-Match"), "s3:if-match": r.Header.Values("If-Match"), "s3:prefix": query["prefix"],
	}
	reading := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case reading && query.Has("versions"):
		c.operation = "s3:ListBucketVersions"
	case reading && c.key != "" && query.Has("versionId"):
		c.operation = "s3:GetObjectVersion"
	case reading && c.key != "":
		c.operation = "s3:GetObject"
	case r.Method == http.MethodPut && query.Has("retention"):
		var lock struct {
			Mode            string
			RetainUntilDate time.Time
		}
		if c.operation = "s3:PutObjectRetention"; xml.Unmarshal(c.body, &lock) == nil {
			context = lockContext(lock.Mode, lock.RetainUntilDate)
		}
	case query.Has("delete"):
		if r.Header.Get("X-Amz-Bypass-Governance-Retention") != "" {
			c.ask("s3:BypassGovernanceRetention", "arn:aws:s3:::"+path+"/any", nil)
		}
		c.parseDeletions(path)
		return
	case query.Get("x-id") != "":
		c.operation = "s3:" + query.Get("x-id")
	default:
		c.operation = "s3:" + r.Method + "?" + r.URL.RawQuery
	}
	c.ask(c.operation, "arn:aws:s3:::"+path, context)
	// A write that sets its own lock needs that right too.
	if until, err := time.Parse(time.RFC3339, r.Header.Get("X-Amz-Object-Lock-Retain-Until-Date")); err == nil {
		c.ask("s3:PutObjectRetention", "arn:aws:s3:::"+path, lockContext(r.Header.Get("X-Amz-Object-Lock-Mode"), until))
	}
}

func lockContext(mode string, until time.Time) map[string][]string {
	return map[string][]string{
		"s3:object-lock-mode":                     {mode},
		"s3:object-lock-remaining-retention-days": {fmt.Sprint(math.Ceil(time.Until(until).Hours() / 24))},
	}
}

// parseDeletions asks about each object of a batch, as S3 does.
func (c *call) parseDeletions(bucket string) {
	var batch struct {
		Object []struct{ Key, VersionId string } //nolint:revive // the service's own names
	}
	if c.operation = "s3:DeleteObjects"; xml.Unmarshal(c.body, &batch) != nil || len(batch.Object) == 0 {
		c.ask(c.operation, "arn:aws:s3:::"+bucket, nil)
	}
	for _, object := range batch.Object {
		if c.operation = "s3:DeleteObject"; object.VersionId != "" {
			c.operation = "s3:DeleteObjectVersion"
		}
		c.ask(c.operation, "arn:aws:s3:::"+bucket+"/"+object.Key, nil)
	}
}

// answered adds what depends on the answer: S3 says 404 only to those who may list.
func (c *call) answered(status, size int) {
	if c.status, c.replyBytes = status, size; c.operation == "s3:GetObject" && status == http.StatusNotFound {
		c.ask("s3:ListBucket", strings.TrimSuffix(c.requests[0].resource, "/"+c.key), map[string][]string{"s3:prefix": {c.key}})
	}
}

type item map[string]map[string]any

// input is the members of the JSON protocols' requests that name resources.
type input struct {
	TableName, KeyId, SigningAlgorithm, QueueUrl, SecretId string //nolint:revive // the services' own names
	Item, Key                                              item
	RequestItems                                           map[string]jsontext.Value
	TransactItems                                          []map[string]input
	Entries                                                []struct{ EventBusName, Source, DetailType, Detail string }
}

func (s *stack) parseJSON(c *call) error {
	var in input
	if err := json.Unmarshal(c.body, &in); err != nil {
		return err
	}
	row := func(action, table string, in input) {
		partition := cmp.Or(in.Item["pk"]["S"], in.Key["pk"]["S"])
		c.ask(action, arn("dynamodb", "table/"+table), map[string][]string{"dynamodb:LeadingKeys": {fmt.Sprint(partition)}})
	}
	for table, items := range in.RequestItems {
		var writes []map[string]input
		if json.Unmarshal(items, &writes) != nil {
			row(c.operation, table, input{})
		}
		for _, w := range writes {
			row(c.operation, table, input{Item: w["PutRequest"].Item, Key: w["DeleteRequest"].Key})
		}
	}
	// A transaction has no action of its own.
	for _, part := range in.TransactItems {
		for verb, w := range part {
			row("dynamodb:"+verb+"Item", w.TableName, w)
		}
	}
	for _, entry := range in.Entries {
		c.ask(c.operation, entry.EventBusName, map[string][]string{"events:source": {entry.Source}})
	}
	switch {
	case in.TableName != "":
		row(c.operation, in.TableName, in)
	case in.QueueUrl != "":
		c.ask(c.operation, arn("sqs", path.Base(in.QueueUrl)), nil)
	case in.SecretId != "":
		c.ask(c.operation, arn("secretsmanager", "secret:"+in.SecretId+"-suffix"), nil)
	case c.requests == nil:
		c.ask(c.operation, arn("kms", "key/"+path.Base(in.KeyId)), map[string][]string{"kms:SigningAlgorithm": {in.SigningAlgorithm}})
	}
	return nil
}
