// Command app synthesizes rollcall's stack into a folder. It needs no AWS account.
package main

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/cxapi"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/rollcall/rollcall/infra/cdk"
)

type options struct {
	cdk.Props
	name, out, rootKeyFile string
	example                bool
}

func main() {
	o := parse(os.Args[1:])
	err := o.synthesize()
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("Wrote the stack %s to %s.\n", o.name, o.out)
	if o.example {
		fmt.Println("Its root is an example key, made just now, whose private half is gone. CloudFormation will refuse this template.\n" +
			"For one that deploys, give ROOT_KEY=root.pub and either RETENTION_DAYS=N or STAGE=dev.")
	}
}

func parse(args []string) *options {
	o, flags := new(options), flag.NewFlagSet("app", flag.ExitOnError)
	list := func(to *[]string, name, usage string) {
		flags.Func(name, usage+", separated by commas", func(text string) error {
			*to = strings.Fields(strings.ReplaceAll(text, ",", " "))
			return nil
		})
	}
	flags.StringVar(&o.name, "stack", "", "the stack's name (default rollcall, or rollcall-dev)")
	flags.StringVar(&o.out, "out", "cdk.out", "the folder to write")
	flags.StringVar(&o.FunctionsDir, "functions", "", "the folder of built functions")
	flags.StringVar(&o.rootKeyFile, "root-key", "", "the root's public key, as a JWK or in PEM")
	flags.BoolVar(&o.example, "example", false, "use a throwaway root key, in a template that cannot be deployed")
	flags.StringVar((*string)(&o.Stage), "stage", "", "production (default) or dev")
	flags.IntVar(&o.RetentionDays, "retention-days", 0, "how long evidence is locked")
	flags.IntVar(&o.ContractKeys, "contract-keys", 1, "generations of the contract key")
	flags.IntVar(&o.LedgerKeys, "ledger-keys", 1, "generations of the ledger key")
	flags.IntVar(&o.VerifyMemoryMB, "verify-memory", 0, "verify's memory in MB")
	flags.IntVar(&o.VerifyConcurrency, "verify-concurrency", 0, "how many runs may be under way at once (default 5)")
	list(&o.SubnetIDs, "subnets", "verify's subnets")
	list(&o.SecurityGroupIDs, "security-groups", "verify's security groups")
	list(&o.WorkloadAccounts, "workload-accounts", "accounts that run gates")
	list(&o.GateDeployments, "gate-deployments", "deployments whose gates read from S3, each AGENT/ENV[@ACCOUNT]")
	list(&o.AuthorityKeys, "authority-keys", "KMS keys to make for signers of documents")
	list(&o.GitHubSubjects, "github-subjects", "OIDC subjects that may release")
	list(&o.GitHubSigns, "github-signs", "authority keys that GitHub may sign with")
	_ = flags.Parse(args) // it exits on an error
	if o.Stage == cdk.Dev {
		o.name = cmp.Or(o.name, "rollcall-dev")
	}
	o.name = cmp.Or(o.name, "rollcall")
	return o
}

var stackName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,63}$`)

func (o *options) synthesize() (err error) {
	// jsii turns what the CDK throws into a panic.
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("the CDK refused the stack: %v", thrown)
		}
	}()
	if !stackName.MatchString(o.name) {
		return fmt.Errorf("the stack's name is %q; want a letter, then up to 63 letters, digits or hyphens", o.name)
	}
	if err := o.readRootKey(); err != nil {
		return err
	}
	app := awscdk.NewApp(&awscdk.AppProps{
		Outdir: &o.out, AnalyticsReporting: jsii.Bool(false), Context: &map[string]any{"@aws-cdk/core:validateAgainstDefaultRules": true},
	})
	stack := awscdk.NewStack(app, &o.name, &awscdk.StackProps{
		Description: jsii.String("rollcall: signs behavior contracts, and proves that gates hold them"), TerminationProtection: jsii.Bool(o.Stage != cdk.Dev),
	})
	if _, err := cdk.New(stack, "Rollcall", o.Props); err != nil {
		return err
	}
	if o.example {
		awscdk.NewCfnRule(stack, jsii.String("ExampleRootKey"), nil).AddAssertion(
			awscdk.Fn_ConditionEquals(awscdk.Aws_ACCOUNT_ID(), "none"), jsii.String("This template has an example root key. Synthesize it with your own."))
	}
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{Reports: jsii.Bool(false)}), nil)

	// Synth itself succeeds whatever cdk-nag finds.
	var findings []error
	//nolint:staticcheck // the successor of this type has no Go binding
	for _, message := range *app.Synth(nil).GetStackArtifact(stack.ArtifactId()).Messages() {
		if message.Level != cxapi.SynthesisMessageLevel_INFO {
			findings = append(findings, fmt.Errorf("%s: %v", *message.Id, message.Entry.Data))
		}
	}
	return errors.Join(findings...)
}

func (o *options) readRootKey() error {
	switch {
	case o.example && o.rootKeyFile != "":
		return errors.New("give a root key or ask for the example, and not both")
	case o.example:
		public, _, err := ed25519.GenerateKey(nil)
		o.RootKey = fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","x":%q}`, base64.RawURLEncoding.EncodeToString(public))
		o.RetentionDays = cmp.Or(o.RetentionDays, 1)
		return err
	case o.rootKeyFile != "":
		text, err := os.ReadFile(o.rootKeyFile)
		if o.RootKey = string(text); err != nil {
			return fmt.Errorf("reading the root key: %w", err)
		}
	}
	return nil
}
