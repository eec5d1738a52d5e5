// Package s3source lets a gate pull from S3. It is apart from package gate so
// that other gates link no AWS SDK.
package s3source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/rollcall/rollcall/lib/gate"
)

// Source is a gate.Source on S3: a stack's evidence bucket, or a copy of what
// gates read. It needs only s3:GetObject.
type Source struct {
	client         *s3.Client
	bucket, prefix string
}

// New reads beneath s3://BUCKET[/PREFIX].
func New(cfg sdk.Config, location string) (*Source, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("want s3://BUCKET[/PREFIX]")
	}
	if cfg.Region == "" {
		return nil, errors.New("the bucket's region is unknown; set AWS_REGION")
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = o.BaseEndpoint != nil, true
	})
	return &Source{client, u.Host, strings.Trim(u.Path, "/")}, nil
}

// Get implements gate.Source.
func (s *Source) Get(ctx context.Context, key string) ([]byte, error) {
	key = path.Join(s.prefix, key)
	name := "s3://" + s.bucket + "/" + key
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key})
	if answer, ok := errors.AsType[smithy.APIError](err); ok && answer.ErrorCode() == "AccessDenied" {
		// S3 tells only those who may list the bucket that a key is absent.
		return nil, fmt.Errorf("%s is absent, or this role may not read it: %w", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer out.Body.Close()
	return gate.ReadObject(out.Body, name)
}
