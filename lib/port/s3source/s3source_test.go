package s3source_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/port/s3source"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAGatePullsFromABucket(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	chain := trusttest.New(t).NewChain().Deploy()
	chain.Objects["huge"] = make([]byte, gate.MaxObjectBytes+1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, ok := chain.Objects[strings.TrimPrefix(r.URL.Path, "/bucket/copy/")]
		if !ok || !strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256") {
			w.WriteHeader(http.StatusNotFound)
			data = []byte("<Error><Code>NoSuchKey</Code></Error>")
		}
		_, _ = w.Write(data)
	}))
	defer server.Close()
	cfg := aws.Config{Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	source := trusttest.Must(s3source.New(cfg, "s3://bucket/copy/"))(t)

	g := trusttest.Must(gate.New(gate.Config{
		Deployment: chain.Deployment, InstanceID: "g", Issuer: chain.Issuer, ReleaseID: "1.0.0", Roots: chain.Roots(), Source: source, StateDir: t.TempDir(),
	}))(t)
	if err := g.Refresh(t.Context()); err != nil || g.Status().State != gate.Active {
		t.Errorf("%s: %v", g.Status().State, err)
	}
	for key, want := range map[string]string{"absent": "NoSuchKey", "huge": "larger than the limit"} {
		if _, err := source.Get(t.Context(), key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", key, err)
		}
	}
	for _, location := range []string{"s3://", "bucket", "s3://bucket?versionId=1"} {
		if _, err := s3source.New(cfg, location); err == nil {
			t.Errorf("%s was accepted", location)
		}
	}
}

func TestAGateFollowsABucketToItsRegion(t *testing.T) {
	for status, code := range map[int]string{301: "PermanentRedirect", 400: "AuthorizationHeaderMalformed"} {
		elsewhere := awstest.Answer{Call: "GET", Status: status, Body: "<Error><Code>" + code + "</Code></Error>", Header: http.Header{"X-Amz-Bucket-Region": {"eu-west-1"}}}
		found := awstest.Answer{Call: "GET", Body: "head"}
		fake := awstest.NewFake(t, elsewhere, found, found, elsewhere)
		source := trusttest.Must(s3source.New(fake.Config, "s3://bucket"))(t)
		for call := 1; call <= 2; call++ {
			data, err := source.Get(t.Context(), "a")
			if signed := fake.Call(call).Header.Get("Authorization"); string(data) != "head" || !strings.Contains(signed, "/eu-west-1/s3/") {
				t.Errorf("got %q, %v, by a call signed as %s", data, err, signed)
			}
		}
		if _, err := source.Get(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), code) {
			t.Errorf("a redirect to the same region gave %v", err)
		}
	}
}
