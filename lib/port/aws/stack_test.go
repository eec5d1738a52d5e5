package aws_test

import (
	"crypto/x509"
	"encoding/pem"
	"html"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func newSPKI(t *testing.T, algorithm document.Algorithm) []byte {
	return trusttest.Must(x509.MarshalPKIXPublicKey(trusttest.Must(document.GenerateKey(algorithm, ""))(t).Key().Public()))(t)
}

func TestSettings(t *testing.T) {
	s := awstest.Settings(t)
	s.RootKey = trusttest.Must(document.Canonical(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: newSPKI(t, document.Ed25519)}))))(t)
	text := string(trusttest.Must(document.Canonical(s))(t))
	must(t, errorOf(aws.ParseSettings(strings.Replace(text, "{", `{"added_later":1,`, 1))))
	for cause, edit := range map[string][2]string{
		"upgrade rollcall": {`"format_version":2`, `"format_version":3`},
		"log_bucket":       {s.LogBucket, ""},
		"root_key":         {"BEGIN PUBLIC", "BEGIN PRIVATE"},
		"ledger_keys":      {`["ledger"]`, `[]`},
		"queues.verify":    {`"verify"`, `"other"`},
		"retention_mode":   {"GOVERNANCE", "NONE"},
		"replay_table":     {s.ReplayTable, ""},
	} {
		wantFailure(t, errorOf(aws.ParseSettings(strings.ReplaceAll(text, edit[0], edit[1]))), cause)
	}
}

func TestFind(t *testing.T) {
	settings := awstest.Settings(t)
	output := func(key string) answer {
		return answer{Call: "POST", Body: "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member><OutputKey>" + key + "</OutputKey><OutputValue>" +
			html.EscapeString(string(trusttest.Must(document.Canonical(settings))(t))) + "</OutputValue></member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>"}
	}
	fake := awstest.NewFake(t, output("Settings"), output("Other"),
		answer{Call: "POST", Status: 400, Body: "<ErrorResponse><Error><Code>ValidationError</Code></Error></ErrorResponse>"})
	stack := trusttest.Must(aws.Find(t.Context(), fake.Config, "arn:aws:cloudformation:eu-west-1:123456789012:stack/a/1"))(t)
	wantText(t, stack.Settings.RowsTable+fake.Call(0).Header.Get("Authorization"), settings.RowsTable, "/eu-west-1/")
	wantFailure(t, errorOf(aws.Find(t.Context(), fake.Config, "a")), "no output named Settings")
	wantFailure(t, errorOf(aws.Find(t.Context(), fake.Config, "a")), "none of that name in us-east-1")
	fake.Config.Region = ""
	wantFailure(t, errorOf(aws.Find(t.Context(), fake.Config, "a")), "AWS_REGION")
}

func TestKeys(t *testing.T) {
	key := func(algorithm document.Algorithm, usage string) answer {
		return answer{Call: "GetPublicKey", Body: `{"KeyId":"the-arn","KeyUsage":"` + usage + `","PublicKey":"` + document.Base64.Encode(newSPKI(t, algorithm)) + `"}`}
	}
	s, fake := scripted(t, jsonError("GetPublicKey", "DisabledException"), key(document.Ed25519, "SIGN_VERIFY"), key(document.P256, "KEY_AGREEMENT"),
		key(document.P256, "SIGN_VERIFY"), jsonError("Sign", "DisabledException"))
	for _, cause := range []string{"Disabled", "want an ECC_NIST_P256", "for KEY_AGREEMENT"} {
		wantFailure(t, errorOf(s.LedgerKeys.Signers(t.Context())), cause)
	}
	must(t, errorOf(s.LedgerKeys.Signers(t.Context())))
	remembered := trusttest.Must(s.LedgerKeys.Signers(t.Context()))(t)
	wantFailure(t, errorOf(remembered[0].SignDigest(t.Context(), [32]byte{})), "Disabled")
	wantText(t, fake.Call(4).Text, `"KeyId":"the-arn"`, `"MessageType":"DIGEST"`)
}

func TestAnEventThatFailsInASuccessfulCall(t *testing.T) {
	failed := func(code string) answer {
		return answer{Call: "PutEvents", Body: `{"FailedEntryCount":1,"Entries":[{"ErrorCode":"` + code + `"}]}`}
	}
	s, _ := scripted(t, failed("ThrottlingException"), answer{Call: "PutEvents", Body: `{"FailedEntryCount":0}`}, failed("MalformedDetail"))
	must(t, s.Bus.Put(t.Context(), "rollcall", "Release", []byte("{}")))
	wantFailure(t, s.Bus.Put(t.Context(), "rollcall", "Release", []byte("{}")), "MalformedDetail")
}

func TestAForbiddenSecretIsNotAbsent(t *testing.T) {
	s, _ := scripted(t, jsonError("GetSecretValue", "AccessDeniedException"), answer{Call: "GetSecretValue", Body: `{"SecretString":"typed"}`})
	wantFailure(t, errorOf(s.Secrets.Get(t.Context(), "a")), "AccessDenied")
	wantText(t, string(trusttest.Must(s.Secrets.Get(t.Context(), "a"))(t)), "typed")
}

func TestWhatIsPastALimitMakesNoCall(t *testing.T) {
	s, _ := scripted(t)
	ctx, row := t.Context(), port.Row{RowKey: port.RowKey{Partition: "p", Sort: "s"}}
	wantFailure(t, s.Objects.Create(ctx, "a/../b", nil), "slash-separated")
	wantFailure(t, errorOf(s.Rows.Get(ctx, port.RowKey{})), "ASCII")
	wantFailure(t, s.Rows.Put(ctx, row, row), "twice")
	wantFailure(t, s.Replay.Claim(ctx, "run", make([]port.ReplayID, 2), time.Now()), "twice")
	wantFailure(t, s.Queue.Send(ctx, port.Verify, []byte("x"), time.Hour), "the limit is")
	wantFailure(t, s.Secrets.Put(ctx, "A", nil), "name")
}
