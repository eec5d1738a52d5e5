//go:build stack

package localstack

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// gateOnS3 is a first release, made with the commands alone. The real sidecar reads its contract from the bucket, with GatePolicy.
func (s *stack) gateOnS3(t *testing.T) {
	dir, gateAddress, probes, collector := t.TempDir(), freeAddress(t), freeAddress(t), freeAddress(t)
	do := func(who, line string) string {
		t.Helper()
		cmd := s.command(t, who, strings.Fields(line)...)
		cmd.Dir = dir
		return run(t, cmd)
	}
	serve := func(line string) {
		var log bytes.Buffer
		cmd := s.command(t, gate, strings.Fields(line)...)
		cmd.Dir, cmd.Stderr = dir, &log
		check(t, cmd.Start())
		t.Cleanup(func() {
			if _ = cmd.Wait(); t.Failed() { // the end of the test's context has killed it
				t.Logf("rollcall %s:\n%s", line, &log)
			}
		})
	}
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		loaded, err := os.ReadFile(filepath.Join(dir, "contract.json"))
		if err != nil {
			loaded = []byte("null")
		}
		fmt.Fprintf(w, `{"loaded": %s, "policy_version": "1"}`, loaded)
	}))
	defer engine.Close()
	check(t, os.Rename(write(t, must(s.root.Marshal())(t)), filepath.Join(dir, "root.key")))
	check(t, os.Rename(publicKeyFile(t, s.root), filepath.Join(dir, "root.pub")))
	check(t, os.WriteFile(filepath.Join(dir, "gates.csv"), []byte("instance,address\ngate-1,"+gateAddress+"\n"), 0o600))

	do(releaser, "scaffold my-agent --env production --dir d --collector https://"+collector)
	do(operator, "credentials set my-agent --env production --token-file d/tls/token --cert d/tls/verifier.pem --key d/tls/verifier.key")
	do(releaser, "sign d/policy.yaml --key root.key")
	do(releaser, "submit d/policy.signed.json")
	do(releaser, "sign d/goal.yaml --key d/keys/goal.key")
	do(releaser, "sign d/profile.yaml --key d/keys/profile.key")
	do(releaser, "manifest d/profile.signed.json --env production --key d/keys/manifest.key")
	do(releaser, "submit d/manifest.signed.json d/profile.signed.json d/goal.signed.json d/authority.yaml")

	since := s.proxy.watch()
	serve("gate --agent my-agent --env production --release 1.0.0 --instance gate-1 --root-key root.pub --dir gate-1 --tls d/tls" +
		" --source s3://" + s.EvidenceBucket + " --file contract.json --report " + engine.URL + " --listen " + gateAddress + " --probes " + probes)
	serve("collector --tls d/tls --gates my-agent=" + gateAddress + " --listen " + collector)
	do(gate, "gate ready --wait 3m --probes "+probes)
	do(releaser, "inventory my-agent --env production --list gates.csv --tls d/tls --key d/keys/inventory.key")
	if said := do(releaser, "verify my-agent --env production --wait"); !holdsAll(said, "PASS", "1 of 1 gates") {
		t.Errorf("verify said:\n%s", said)
	}
	if !slices.ContainsFunc(matching(since(), "s3:GetObject", "contracts/"), func(c *call) bool { return c.who == gate }) {
		t.Error("the gate did not read its contract from the bucket")
	}
}

func freeAddress(t testing.TB) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return listener.Addr().String()
}
