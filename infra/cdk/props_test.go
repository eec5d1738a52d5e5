package cdk

import (
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The key of RFC 8037, appendix A, and that of RFC 7515, appendix A.3.
const (
	edwardsJWK = `{"kty":"OKP","crv":"Ed25519","kid":"root","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}`
	edwardsPEM = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=\n-----END PUBLIC KEY-----\n"
	p256JWK    = `{"kty":"EC","crv":"P-256","x":"f83OJ3D2xF1Bg8vub9tLe1gHMzV76e8Tus9uPHvRVEU","y":"x_FEzRu9m36HLN_tue659LNpXW6pCyStikYjKIWI5a0"}`
)

func validProps(t *testing.T) Props {
	dir := t.TempDir()
	for _, name := range []string{"materialize", "verify", "evidence"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name, "bootstrap"), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Props{RootKey: edwardsJWK, FunctionsDir: dir, RetentionDays: 2555}
}

func TestRootKeyIsWrittenAfresh(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(edwardsJWK, ""), "\x00") + "\x00"
	block, _ := pem.Decode([]byte(edwardsPEM))
	encoded := base64.StdEncoding.EncodeToString(block.Bytes)
	kms := `{"KeyId": "k", "KeyUsage": "SIGN_VERIFY", "PublicKey": "` + encoded + `"}`
	for _, text := range []string{edwardsJWK, utf16, string(block.Bytes), encoded + "\r\n", `"` + encoded + `"`, kms, "\uFEFF" + edwardsJWK + "\r\n", "our root\n" + strings.ReplaceAll(edwardsPEM, "\n", "\r\n")} {
		if got, err := rootKeyPEM(text); got != edwardsPEM {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
	first, err := rootKeyPEM(p256JWK)
	if again, _ := rootKeyPEM(first); err != nil || again != first || !strings.Contains(first, "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEf83OJ3D2") {
		t.Errorf("the P-256 key gave %q, %v, and then %q", first, err, again)
	}
}

func TestBadPropsAreRefused(t *testing.T) {
	for want, edit := range map[string]func(*Props){
		"root key is missing":     func(p *Props) { p.RootKey = " \n" },
		"root key is private":     func(p *Props) { p.RootKey = strings.Replace(edwardsJWK, "{", `{"d":"secret",`, 1) },
		"give its public half":    func(p *Props) { p.RootKey += "\n-----BEGIN EC PRIVATE KEY-----\nsecret" },
		"more than one PEM block": func(p *Props) { p.RootKey = edwardsPEM + edwardsPEM },
		"not for SIGN_VERIFY":     func(p *Props) { p.RootKey = `{"PublicKey":"AA==","KeyUsage":"KEY_AGREEMENT"}` },
		"not text":                func(p *Props) { p.RootKey = "{\x00" },
		"neither a JWK":           func(p *Props) { p.RootKey = "root.pub" },
		"neither Ed25519":         func(p *Props) { p.RootKey = `{"kty":"RSA"}` },
		"not on curve":            func(p *Props) { p.RootKey = strings.Replace(p256JWK, "x_FE", "y_FE", 1) },
		"needs a retention":       func(p *Props) { p.RetentionDays = 0 },
		"want 1 to 36500":         func(p *Props) { p.RetentionDays = -1 },
		`stage is "prod"`:         func(p *Props) { p.Stage = "prod" },
		"at most 20 in all":       func(p *Props) { p.LedgerKeys = 20 },
		"want 2 to 1000":          func(p *Props) { p.VerifyConcurrency = 1 },
		"both subnets":            func(p *Props) { p.SubnetIDs = []string{"subnet-1"} },
		"12 digits":               func(p *Props) { p.WorkloadAccounts = []string{"*"} },
		"listed twice":            func(p *Props) { p.AuthorityKeys = []string{"manifest", "manifest"} },
		"no wildcard":             func(p *Props) { p.GitHubSubjects = []string{"repo:org/*"} },
		"one of the authority":    func(p *Props) { p.GitHubSubjects, p.GitHubSigns = []string{"repo:a/b:environment:c"}, []string{"root"} },
		"make functions":          func(p *Props) { p.FunctionsDir = t.TempDir() },
	} {
		props := validProps(t)
		edit(&props)
		if _, err := New(nil, "Rollcall", props); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), `secret"`) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A repository that was made since 15 July 2026 sends its subject with ids.
func TestTheGuidesShowBothFormsOfGitHubSubject(t *testing.T) {
	for _, file := range []string{"../../docs/aws.md", "../../examples/github-actions/release.yml"} {
		text, err := os.ReadFile(file)
		for _, subject := range []string{"repo:ORG@ID/REPO@ID:environment:production", "repo:ORG/REPO:environment:production"} {
			if !strings.Contains(string(text), subject) || !githubSubject.MatchString(subject) {
				t.Errorf("%s lacks %s, or the stack refuses it: %v", file, subject, err)
			}
		}
	}
}
