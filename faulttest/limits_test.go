//go:build unix

package faulttest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
)

// capped runs the program within 1 GiB and a minute of processor time, which a
// loaded machine does not use up. It returns what the program printed.
func capped(t *testing.T, want int, args ...string) string {
	t.Helper()
	const caps = `ulimit -d 1048576 && ulimit -t 60 && exec "$@"`
	cmd := exec.CommandContext(t.Context(), "/bin/sh", append([]string{"-c", caps, "sh", *binary}, args...)...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%v: got %v, want exit %d\n%.1000s", args, err, want, out)
	}
	t.Logf("%s of processor time", cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return string(out)
}

func saved(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(text), 0o600))(t)
	return path
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// tarOf packs names with their contents, and no end. size, if given, is what the last one declares.
func tarOf(t *testing.T, size int64, entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(entries); i += 2 {
		header := &tar.Header{Name: entries[i], Size: int64(len(entries[i+1]))}
		if i+2 == len(entries) && size > 0 {
			header.Size = size
		}
		must(0, w.WriteHeader(header))(t)
		must(w.Write([]byte(entries[i+1])))(t)
	}
	_ = w.Flush() // it fails where the size is not met
	return out.Bytes()
}

// zipped may be repeated, since gzip reads members that follow one another as one stream.
func zipped(t *testing.T, plain []byte) string {
	var out strings.Builder
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))(t)
	must(w.Write(plain))(t)
	must(0, w.Close())(t)
	return out.String()
}

func pastLimits(t *testing.T) {
	f, r := newFolder(t, t.TempDir()), strings.Repeat
	f.submit(f.docs.Policy(1))
	key := saved(t, "key", string(must(f.docs.Root.Marshal())(t)))
	public := func(key document.Key) string {
		return saved(t, "public", string(must(document.Canonical(key.JWK()))(t)))
	}
	commands := map[string][]string{
		"sign": {"sign", "--key", key}, "submit": {"--state", f.dir, "submit"}, "read": {"eval", "read"},
		"audit": {"audit", "--root-key", public(f.docs.Root.Key()), "--ledger-key", public(must(f.reader.LedgerKey(t.Context()))(t))},
	}
	signed := func(kind trust.Type, payload string) string {
		return string(must(document.Seal(t.Context(), f.docs.Keys[kind], []byte(payload)))(t).Bytes())
	}
	const profile = "schema_version: aidefend.agent-capability-profile.v2\n"
	inventory := string(f.docs.Inventory(1).Payload)
	aliases := "a0: &a0 x\n" + numbered(9, "a%[2]d: &a%[2]d ["+r("*a%[1]d, ", 30)+"]\n")

	// A true checkpoint takes a bundle past the first check, to where objects are held.
	opening := zipped(t, tarOf(t, 0,
		"bundle.json", `{"schema_version":"rollcall.bundle.v1","deployments":[{"agent_id":"a","environment":"b","until":"2030-01-01T00:00:00Z"}]}`,
		"checkpoint", string(must(f.store.Objects.Get(t.Context(), "ledger/checkpoint"))(t))))
	object := func(text string) string { return trust.Ref{SHA256: document.Digest([]byte(text))}.Key() }
	var objects []string
	for i := range 100_001 {
		objects = append(objects, object(fmt.Sprint(i)), fmt.Sprint(i))
	}
	zeros := zipped(t, make([]byte, 16<<20))

	for name, c := range map[string]struct{ command, file, text, want string }{
		"YAML aliases":           {"sign", "a.yaml", profile + aliases, "nests or expands too far"},
		"aliases, with no key":   {"submit", "a.yaml", "tool_scope: []\n" + aliases, "nests or expands too far"},
		"deep YAML":              {"sign", "a.yaml", profile + "a: " + r("[", 100_000), "nested more than 32 deep"},
		"YAML of tiny values":    {"sign", "a.yaml", r("-\n", 1<<20), "too many values"},
		"YAML of empty values":   {"sign", "a.yaml", r("-\n", 400_000), "too many empty values"},
		"a wide YAML mapping":    {"sign", "a.yaml", numbered(100_000, "k%d: %d\n"), "too many members"},
		"large YAML":             {"sign", "a.yaml", r("# a\n", 1<<20), "limit of 2 MiB"},
		"deep JSON":              {"sign", "a.json", `{"a":` + r("[", 1<<20), "max depth"},
		"a deep payload":         {"submit", "a.json", signed(trust.TypeInventory, `{"a":`+r("[", 1<<20)), "max depth"},
		"a large profile":        {"submit", "a.json", signed(trust.TypeProfile, `{"schema_version":"aidefend.agent-capability-profile.v2"}`+r(" ", 4<<20)), "limit is 4 MiB"},
		"a long name":            {"submit", "a.json", signed(trust.TypeInventory, strings.Replace(inventory, "gate-0", r("g", 513), 1)), "513 bytes long; the limit is 512"},
		"too many gates":         {"submit", "a.json", signed(trust.TypeInventory, strings.Replace(inventory, `"gate-0"`, numbered(100_000, `"%d-%d":{"key_ids":["key-0"]},`)+`"gate-0"`, 1)), "the limit is 100000 gates"},
		"a file with no end":     {"submit", "", "", "limit of 96 MiB"},
		"deep results":           {"read", "a.json", `{"results":[{"a":` + r("[", 1<<20), "max depth"},
		"deep XML":               {"read", "a.xml", "<testsuite>" + r("<a>", 1<<20), "nested more than"},
		"too many tests":         {"read", "a.xml", "<testsuite>" + numbered(200_001, `<testcase name="%d-%d"/>`), "limit of 200000"},
		"a declared terabyte":    {"audit", "a.tgz", zipped(t, tarOf(t, 1<<40, "bundle.json", "")), "where the limit is 16777216"},
		"a compression bomb":     {"audit", "a.tgz", opening + zipped(t, tarOf(t, 4<<30, object(""), "")) + r(zeros, 256), "where the limit is 100663296"},
		"a bomb within the size": {"audit", "a.tgz", opening + zipped(t, tarOf(t, 96<<20, object(""), "")) + r(zeros, 256), "has been changed"},
		"millions of entries":    {"audit", "a.tgz", opening + r(zipped(t, bytes.Repeat(tarOf(t, 0, object(""), ""), 10_000)), 300), "in the bundle twice"},
		"too many objects":       {"audit", "a.tgz", opening + zipped(t, tarOf(t, 0, objects...)), "more than 100000 objects"},
		"millions of forgets":    {"audit", "a.tgz", opening + r(zipped(t, bytes.Repeat(tarOf(t, 0, "forget", ""), 10_000)), 300), "out of place"},
	} {
		t.Run(name, func(t *testing.T) {
			path := "/dev/zero"
			if c.file != "" {
				path = saved(t, c.file, c.text)
			}
			out := capped(t, 1, append(commands[c.command], path)...)
			if documenttest.WantText(t, out, c.want); len(out) > 2000 {
				t.Errorf("the refusal has %d bytes", len(out))
			}
		})
	}
}
