package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// CDKEnv is Env, and what keeps the CDK's command line from calling out.
func (s Server) CDKEnv() []string {
	return append(s.Env(), "CDK_DISABLE_CLI_TELEMETRY=true", "CDK_DISABLE_VERSION_CHECK=true", "CDK_NOTICES=false",
		"CDK_HOME="+filepath.Join(s.Dir, "cdk-home"))
}

// Bootstrap prepares the account for the CDK, as a real one must be.
func (s Server) Bootstrap(ctx context.Context) error {
	return s.cdk(ctx, "bootstrap", "aws://"+Account+"/"+Region)
}

// Synthesize writes the stack into the folder out, with functions built for this
// machine. The flags are those of infra/cdk/app.
func Synthesize(ctx context.Context, out string, flags ...string) error {
	return SynthesizeWith(ctx, "", out, flags...)
}

// SynthesizeWith takes the app and the functions from a folder beneath .tools.
func SynthesizeWith(ctx context.Context, folder, out string, flags ...string) error {
	checkout, err := Checkout()
	if err != nil {
		return err
	}
	tools := filepath.Join(checkout, ".tools", folder)
	cmd := exec.CommandContext(ctx, filepath.Join(tools, "cdk-app"), "-functions", filepath.Join(tools, "host-functions"), "-out", out) //nolint:gosec // the checkout's own
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append(os.Environ(), "CDK_VALIDATION=false") // it is slow, and the construct's tests run it
	return run(cmd)
}

// Deploy creates or updates the stack that Synthesize wrote into out.
func (s Server) Deploy(ctx context.Context, out string) error {
	return s.cdk(ctx, "deploy", "--app", out, "--require-approval", "never")
}

// Destroy deletes that stack.
func (s Server) Destroy(ctx context.Context, out string) error {
	return s.cdk(ctx, "destroy", "--app", out, "--force")
}

func (s Server) cdk(ctx context.Context, args ...string) error {
	checkout, err := Checkout()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(checkout, ".tools", "aws-cdk", "node_modules", ".bin", "cdk"), append(args, "--no-notices")...) //nolint:gosec // the checkout's own
	cmd.Dir, cmd.Env = s.Dir, append(s.CDKEnv(), "PATH="+os.Getenv("PATH"), "HOME="+s.Dir)
	return run(cmd)
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
