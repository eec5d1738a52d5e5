// Package moto runs moto, a stand-in for AWS, for tests with the build tag stack.
//
// moto enforces no IAM policy, ignores ClientRequestToken, and slows down as a
// DynamoDB table grows, so use fresh, small tables.
package moto

import (
	"bufio"
	"bytes"
	_ "embed"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Where moto puts what tests create.
const (
	Region  = "us-east-1"
	Account = "123456789012"
)

const dummy = "testing"

//go:embed launcher.py
var launcher string

// Server is an endpoint that stands in for every AWS service.
type Server struct {
	Endpoint string // such as http://127.0.0.1:40123
}

// Python returns a Python that has moto and boto3, installing them first if need be.
func Python(t testing.TB) string {
	t.Helper()
	python, err := install(t.Context())
	if err != nil {
		t.Fatalf("installing moto: %v", err)
	}
	return python
}

// Start runs an empty moto until the test ends.
func Start(t testing.TB) Server {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Python(t), "-I", "-c", launcher) //nolint:gosec // both are this package's own
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	cmd.Stderr = &stderr
	// The launcher ends when this pipe closes, so it cannot outlive a test that is killed.
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("starting moto: %v", err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if t.Failed() && stderr.Len() > 0 {
			t.Logf("moto's log ends:\n%s", stderr.Bytes()[max(0, stderr.Len()-4096):])
		}
	})
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("moto did not start: %v", err)
	}
	return Server{"http://127.0.0.1:" + strings.TrimSpace(port)}
}

// Config is for clients in this process. It reads nothing from the environment.
func (s Server) Config() aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: &s.Endpoint,
		Credentials: credentials.NewStaticCredentialsProvider(dummy, dummy, ""),
	}
}

// Env points another process at the server, and away from the user's own account.
func (s Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + dummy, "AWS_SECRET_ACCESS_KEY=" + dummy, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}
