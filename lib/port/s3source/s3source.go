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
	"sync/atomic"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	sdkhttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/rollcall/rollcall/lib/gate"
)

// Source is a gate.Source on S3: a stack's evidence bucket, or a copy of what
// gates read. It needs only s3:GetObject.
type Source struct {
	client         *s3.Client
	bucket, prefix string
	region         atomic.Pointer[string] // the bucket's, as far as is known
}

// New reads beneath s3://BUCKET[/PREFIX]. The bucket may be in another region than cfg.
func New(cfg sdk.Config, location string) (*Source, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("want s3://BUCKET[/PREFIX]")
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is set; set AWS_REGION")
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = o.BaseEndpoint != nil, true
	})
	s := &Source{client: client, bucket: u.Host, prefix: strings.Trim(u.Path, "/")}
	s.region.Store(&cfg.Region)
	return s, nil
}

// getObject follows S3 to the bucket's own region, which the SDK does not do.
func (s *Source) getObject(ctx context.Context, key string) (*s3.GetObjectOutput, error) {
	getIn := func(region string) (*s3.GetObjectOutput, error) {
		return s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key}, func(o *s3.Options) { o.Region = region })
	}
	tried := *s.region.Load()
	out, err := getIn(tried)
	if answer, ok := errors.AsType[*sdkhttp.ResponseError](err); ok && answer.Response != nil && answer.Response.Response != nil {
		if region := answer.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != tried {
			s.region.Store(&region)
			return getIn(region)
		}
	}
	return out, err
}

// Get implements gate.Source.
func (s *Source) Get(ctx context.Context, key string) ([]byte, error) {
	key = path.Join(s.prefix, key)
	name := "s3://" + s.bucket + "/" + key
	out, err := s.getObject(ctx, key)
	if answer, ok := errors.AsType[smithy.APIError](err); ok && answer.ErrorCode() == "AccessDenied" {
		// S3 tells only those who may list the bucket that a key is absent.
		return nil, fmt.Errorf("%s is absent, or this role may not read it: %w", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer out.Body.Close()
	return gate.ReadObject(out.Body, name)
}
