//go:build stack

package localstack

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	protocol "github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// auditorReads has only AuditorPolicy. Other scenarios run audit and evidence list with it.
func (s *stack) auditorReads(t *testing.T) {
	d := s.newSite(t, 1).release()
	last := d.verify(readback.Pass, readback.ReasonComplete)
	file := filepath.Join(t.TempDir(), "bundle")
	bundle := []string{"evidence", "bundle", "--agent", d.AgentID, "--env", d.Environment, "--out", file}

	refused := s.proxy.refusedIn(func() { s.rollcall(t, auditor, 4, bundle...) })
	if len(refused) != 1 || !strings.Contains(refused[0], "events:PutEvents") {
		t.Errorf("a bundle up to now was refused %q; want the seal alone", refused)
	}
	s.rollcall(t, auditor, 0, append(bundle, "--until", string(last.Time))...)
	key := func(name string) string { return write(t, s.rollcall(t, auditor, 0, "keys", name)) }
	s.rollcall(t, auditor, 0, "audit", file, "--root-key", key("root"), "--ledger-key", key("ledger"))

	console := s.command(t, auditor, "console", "--listen", "127.0.0.1:0", "--json")
	said := must(console.StdoutPipe())(t)
	check(t, console.Start())
	defer func() { check(t, document.First(console.Process.Signal(os.Interrupt), console.Wait())) }()
	url := decode[map[string]string](t, must(jsontext.NewDecoder(said).ReadValue())(t))["url"]
	for path, want := range map[string]string{"/": d.AgentID, "/v1/evidence": d.AgentID, "/downloads/checkpoint": s.LedgerOrigin} {
		reply, err := http.Get(url + path)
		check(t, err)
		page := must(io.ReadAll(reply.Body))(t)
		if reply.Body.Close(); reply.StatusCode != http.StatusOK || !bytes.Contains(page, []byte(want)) {
			t.Errorf("the console's %s gave %s, or lacks %s", path, reply.Status, want)
		}
	}
}

// reindex is an administrator's, whom the bucket's and the keys' policies keep from the log itself.
func (s *stack) reindex(t *testing.T) {
	rows := matching(s.proxy.all(), "dynamodb:BatchWriteItem", "ledger/")
	lost := decode[struct {
		RequestItems map[string][]struct{ PutRequest input }
	}](t, rows[0].body).RequestItems[s.RowsTable][0].PutRequest.Item
	check(t, s.store.Rows.Delete(t.Context(), port.RowKey{Partition: convert[string](t, lost["pk"]["S"]), Sort: convert[string](t, lost["sk"]["S"])}))
	s.rollcall(t, auditor, 1, "audit")
	s.rollcall(t, operator, 0, "reindex")
	s.rollcall(t, auditor, 0, "audit")
}

// authorityKeys has the release role sign with the stack's own KMS keys.
func (s *stack) authorityKeys(t *testing.T) {
	d := s.newSite(t, 1)
	arnOf := func(name string) string { return s.template.outputs["AuthorityKey"+name] }
	d.release(func(p *trust.Policy) {
		for name, role := range map[string]*[]string{"manifest": &p.Roles.Manifest, "inventory": &p.Roles.Inventory} {
			key := must(document.NewKey(must(aws.OpenKey(t.Context(), s.admin, arnOf(name)))(t).Public()))(t)
			p.Keys, *role = append(p.Keys, key.JWK()), append(*role, key.ID)
		}
	})
	first := d.Profile.ReleaseID
	d.Profile.ReleaseID = "2.0.0"
	d.submit(record.Admitted, d.Manifest(2), d.SignedProfile())
	d.wantRun("release", readback.Pass, readback.ReasonComplete)

	d.Profile.ReleaseID = first
	s.rollcall(t, releaser, 0, "rollback", d.AgentID, "--env", d.Environment, "--key", "kms:"+arnOf("manifest"))
	run := d.runs(1)[0]
	equal(t, "the run after the rollback", run.ReleaseID+" "+run.Status, first+" PASS")

	d.Gates = map[string]*document.PrivateKey{"gate-new": d.NewKey(document.P256, "")}
	tls := filepath.Join(t.TempDir(), "tls")
	list := filepath.Join(t.TempDir(), "gates.csv")
	check(t, os.WriteFile(list, []byte("instance,address\ngate-new,"+d.serveIdentity(tls, "gate-new")+"\n"), 0o600))
	s.rollcall(t, releaser, 0, "inventory", d.AgentID, "--env", d.Environment, "--list", list, "--tls", tls, "--key", "kms:"+arnOf("inventory"))
	equal(t, "the gates that passed", d.wantRun("release", readback.Pass, readback.ReasonComplete).Run.Expected, d.Names())
}

// serveIdentity plays a gate that says who it is, under a new CA in dir, and returns its address.
func (d *site) serveIdentity(dir, name string) string {
	check(d.T, author.CreateTLS(dir, []string{"127.0.0.1"}, time.Now()))
	stem := filepath.Join(dir, author.GateName)
	endpoint := must(pki.FromFiles(pki.Files{Certificate: stem + ".pem", Key: stem + ".key", Authorities: filepath.Join(dir, "ca.pem")}))(d.T)
	identity := protocol.Identity{Deployment: d.Deployment, InstanceID: name, ReleaseID: d.Profile.ReleaseID, Issuer: d.Issuer, Key: d.Gates[name].Key().JWK()}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.MarshalWrite(w, identity) }))
	server.TLS = endpoint.ServerConfig(author.CollectorName)
	server.StartTLS()
	d.T.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
