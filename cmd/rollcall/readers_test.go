package main

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rollcall/rollcall/examples"
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func utf16(text string, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	return encoded
}

// savings change how a file is saved, and not what it says.
var savings = map[string]func(string) string{
	"Notepad":    func(text string) string { return "\ufeff" + crlf(strings.TrimSpace(text)) },
	"PowerShell": func(text string) string { return utf16(crlf(text+"\n"), unicode.UseBOM) },
	"Macintosh":  func(text string) string { return strings.ReplaceAll("\n"+text, "\n", "\r") },
}

// A reader reads one file, and shows what it found there.
type reader struct {
	file string
	read func() (string, error)
	want string
}

// readers has every place where a person's file is read, but for an evaluated repository.
func readers(t *testing.T) []reader {
	const (
		inventory   = "inventory bot --env live --json --tls d/tls "
		credentials = "credentials set bot --env live --token-file d/tls/token --cert d/tls/verifier.pem --key d/tls/verifier.key"
		release     = "submit d/manifest.signed.json d/profile.signed.json d/goal.signed.json d/authority.yaml"
		sign        = " --key root.key --out out.json; inspect out.json --json"
	)
	run := func(line string) func() (string, error) { return func() (string, error) { return commands(t, line) } }
	gate, port, err := serveGate(".", "gate", "live", "g", t.Cleanup)
	documenttest.WantError(t, err, "")
	root, world := trusttest.Must(author.ReadPublicKey("root.pub"))(t), trusttest.New(t)
	x, found := `"x":"`+root.JWK().X+`"`, `"key_ids":["`+gate.Identity().Key.ID+`"],"release_id":"1.10"`
	public := trusttest.Must(x509.MarshalPKIXPublicKey(root.Public()))(t)
	inJSON := func(name string) string { return string(trusttest.Must(document.Canonical(load(t, name)))(t)) }
	for name, text := range map[string]string{
		"profile.json": string(trusttest.Must(document.Indented(trusttest.Must(author.ReadDraft("d/profile.yaml"))(t).Body))(t)),
		"revocation.yaml": "schema_version: rollcall.revocation.v1\nagent_id: bot\nenvironment: live\nissued_at: 2027-01-01 09:00:00Z\n" +
			"reason: Clé\n  volée\ncontract_sha256s: []\nkey_ids: [1.10]\n",
		"root.pem":   string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		"root.b64":   base64.StdEncoding.EncodeToString(public) + "\n",
		"kms.json":   "{\n  \"KeyUsage\": \"SIGN_VERIFY\",\n  \"PublicKey\": \"" + base64.StdEncoding.EncodeToString(public) + "\"\n}\n",
		"gates.csv":  "Our gates\n\nINSTANCE;Address;Release ID\n;;\ng;127.0.0.1:" + port + ";1.10\n",
		"gates.yaml": "- instance: g\n  address: 127.0.0.1:" + port + "\n  release: 1.10\n",
		"pods.json":  `{"kind": "Pod",` + "\n" + `"metadata": {"name": "g", "labels": {"rollcall/release": "1.10"}}, "status": {"podIP": "127.0.0.1"}}`,
		"ragas.csv":  "Run 7\n\nQuestion;Faithfulness\na;0,25\n;\nb;0,5\n",
		"floor.json": floorOfNewGate(t, root),
		"readback":   world.Tokens("n")[0] + "\n",
		"url":        "https://127.0.0.1:1/hook\n",
		"report":     "{\"loaded\": null,\n\"policy_version\": \"1.10\"}\n",
	} {
		save(t, name, text)
	}
	token, pods := strings.TrimSpace(load(t, "d/tls/token")), inventory+"--port "+port
	return []reader{
		{"d/policy.yaml", run("sign d/policy.yaml" + sign), `"settle_seconds":120`},
		{"d/tls/ca.pem", run("sign d/policy.yaml" + sign), inJSON("d/tls/ca.pem")},
		{"root.pub", run("--state NEW init --root-key root.pub --json"), x},
		{"d/inventory.yaml", run("sign d/inventory.yaml" + sign), `"instances":{"old":{"key_ids":["` + root.ID},
		{"d/gates/1.pub", run("sign d/inventory.yaml" + sign), x},
		{"d/goal.yaml", run("sign d/goal.yaml" + sign), `"prohibited_actions":["Delete a ticket"]`},
		{"d/goal.signed.json", run("sign d/profile.yaml" + sign), trusttest.Must(author.ReadDraft("d/goal.signed.json"))(t).Envelope.Digest()},
		{"d/profile.yaml", run("manifest d/profile.yaml --env live" + sign), `"release_id":"1.10"`},
		{"profile.json", run("contract diff profile.json --env live"), "From release 1.10 to 1.10: 0 widened, 0 narrowed."},
		{"revocation.yaml", run("sign revocation.yaml" + sign), `"key_ids":["1.10"],"reason":"Clé volée"`},
		{"d/manifest.signed.json", run(release), "UNCHANGED"},
		{"d/policy.signed.json", run("inspect d/policy.signed.json --key root.pub --json"), `"signature":"valid"`},
		{"readback", run("inspect readback --json"), `"key_id":"` + world.Gates["gate-0"].Key().ID},

		{"root.key", run("keys --key root.key"), x},
		{"root.pem", run("inspect root.pem --json"), x},
		{"root.b64", run("audit --root-key root.b64"), "OK  "},
		{"kms.json", gateRoot(t, "kms.json"), root.Thumbprint()},
		{"kept", run("audit --checkpoint kept"), "your saved checkpoint of 4 leaves"},
		{"kept", run("inspect kept --json"), `"size":4`},
		{"floor.json", floorSeq("floor.json"), "admission 3"},

		{"gates.csv", run(inventory + "--list gates.csv"), found},
		{"gates.csv", withInput("gates.csv", run(inventory+"--list -")), found},
		{"gates.csv", collected(t, "gates.csv"), "[127.0.0.1:" + port + "]"},
		{"gates.yaml", run(inventory + "--list gates.yaml"), found},
		{"pods.json", run(pods + " --pods pods.json"), found},
		{"pods.json", run(pods + " -- cat pods.json"), found},
		{"d/tls/ca.pem", run(inventory + "--list gates.csv"), found},
		{"d/tls/collector.pem", run(inventory + "--list gates.csv"), found},
		{"d/tls/collector.key", run(inventory + "--list gates.csv"), found},

		{"d/tls/token", secretsAfter(t, credentials), `"bearer_token":"` + token + `"`},
		{"d/tls/verifier.pem", secretsAfter(t, credentials), inJSON("d/tls/verifier.pem")},
		{"d/tls/verifier.key", secretsAfter(t, credentials), inJSON("d/tls/verifier.key")},
		{"url", secretsAfter(t, "webhook set --url-file url"), `"url":"https://127.0.0.1:1/hook"`},
		{"d/tls/ca.key", run("certs d/tls extra --host extra.test"), "extra.test"},
		{"d/tls/token", served(t, token), "200 OK from collector"},
		{"d/tls/collector.pem", served(t, token), "200 OK from collector"},
		{"d/tls/collector.key", served(t, token), "200 OK from collector"},
		{"report", reported(t, "report"), `"1.10"`},
		{"ragas.csv", run("eval read ragas.csv --json"), `"faithfulness":{"value":0.375,"count":2,"unscored":0}`},
	}
}

func TestEveryReaderTakesFilesAsPeopleSaveThem(t *testing.T) {
	deployHere(t)
	for _, r := range readers(t) {
		clean := load(t, r.file)
		for name, saved := range savings {
			save(t, r.file, saved(clean))
			if got, err := r.read(); err != nil || !strings.Contains(got, r.want) {
				t.Errorf("%s from %s: got %s and %v, want %s", r.file, name, got, err, r.want)
			}
		}
		save(t, r.file, utf16(clean, unicode.IgnoreBOM))
		if _, err := r.read(); !strings.Contains(fmt.Sprint(err), document.ErrNotText.Error()) {
			t.Errorf("%s in UTF-16 with no mark: got %v", r.file, err)
		}
		save(t, r.file, clean)
	}
}

func TestTheAuthorityEnvelopeIsBoundByItsBytes(t *testing.T) {
	scaffold := deployHere(t)
	clean := load(t, "d/authority.yaml")
	for _, saved := range savings {
		save(t, "d/authority.yaml", saved(clean))
		steps := scaffold.releaseSteps()
		said, _ := commands(t, strings.Join(steps[len(steps)-1], " "))
		documenttest.WantText(t, said, "every byte counts, line endings too")
		for _, step := range steps {
			said = trusttest.Must(commands(t, strings.Join(step, " ")))(t)
		}
		documenttest.WantText(t, said, "ADMITTED")
	}
}

func TestAnEvaluatedRepositoryAsPeopleSaveIt(t *testing.T) {
	const day = " --as-of " + examples.EvaluatedOn
	for name, saved := range savings {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			documenttest.WantError(t, os.CopyFS(".", examples.EvaluatedAgent()), "")
			save(t, "rollcall-eval.yaml", "retrieval_k: 20\ntests:\n  citation_guard: [citation guard]\n")
			save(t, "waivers.yml", "waivers:\n- {id: 1.10, control: AIEV-04, owner: Zoë, reason: Known gap,\n   granted: 2026-12-01, expires: 2027-02-01}\n")
			// These ways of saving add or drop a line of the model's file, and a changed model needs a changed card.
			save(t, "docs/cards/model-card.md", load(t, "docs/cards/model-card.md")+"\nIt was reviewed again.\n")
			resave := func(path string) { save(t, path, saved(load(t, path))) }
			documenttest.WantError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					resave(path)
				}
				return err
			}), "")
			// A run, a baseline and a sign-off bind files by digest, so they follow.
			output := t.TempDir()
			documenttest.WantError(t, os.CopyFS(output, os.DirFS("docs/audits")), "")
			trusttest.Must(commands(t, "eval run"+day+" -- cp -R "+output+"/. docs/audits"))(t)
			resave("docs/audits/eval-provenance.jsonl")
			trusttest.Must(commands(t, "eval baseline"+day))(t)
			resave("docs/audits/eval-baseline.json")
			trusttest.Must(commands(t, "eval sign-off --owner lead --control AIEV-17,AIEV-21,AIEV-25,AIEV-27,RTF-09,RTF-10,RTF-11,RTF-12"+day))(t)
			said, _ := commands(t, "eval check"+day)
			documenttest.WantText(t, said, "40 PASS, 1 NOT_APPLICABLE", "queries 120", "faithfulness 0.953 over 100 rows", "citation_accuracy 0.985",
				"truthfulqa_mc2_drop 0 from 0.61", "citation guard: 1 passed", "0 in 2 probes", "kappa 0.8165", "4 GPU-hours were measured", "1 of 10 traces", "1 in force")
		})
	}
}

// commands runs command lines, with "; " between them, and returns all that they said.
// NEW stands for an empty folder.
func commands(t *testing.T, lines string) (string, error) {
	var said strings.Builder
	for line := range strings.SplitSeq(lines, "; ") {
		args := strings.Fields(line)
		if args[1] == "NEW" {
			args[1] = t.TempDir()
		}
		var complaint strings.Builder
		a := newApp(t.Context(), &said, io.MultiWriter(&said, &complaint))
		if status := a.finish(a.run(args)); status != 0 {
			return said.String(), fmt.Errorf("exit status %d: %s", status, &complaint)
		}
	}
	return said.String(), nil
}

func load(t *testing.T, path string) string { return string(trusttest.Must(os.ReadFile(path))(t)) }

func save(t *testing.T, path, text string) {
	t.Helper()
	documenttest.WantError(t, os.WriteFile(path, []byte(text), 0o600), "")
}
