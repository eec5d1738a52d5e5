package main

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
)

func TestInventory(t *testing.T) {
	testscript.Run(t, scriptsIn("testdata/inventory", scriptCommands{"gate": serveIdentity, "await": awaitInventory}))
}

// gate VARIABLE INSTANCE serves a new gate of bot in production, with the
// certificates in d/tls, and sets the variable to its port.
func serveIdentity(ts *testscript.TestScript, _ bool, args []string) {
	_, port, err := serveGate(ts.MkAbs("."), ts.MkAbs(args[0]), "production", args[1], ts.Defer)
	ts.Check(err)
	ts.Setenv(args[0], port)
}

// serveGate serves a gate of bot, from the store and the scaffold in dir.
func serveGate(dir, state, environment, instance string, cleanup func(func())) (g *gate.Gate, port string, err error) {
	root, err := author.ReadPublicKey(dir + "/root.pub")
	if err != nil {
		return nil, "", err
	}
	d := document.Deployment{AgentID: "bot", Environment: environment}
	g, gateErr := gate.New(gate.Config{
		Deployment: d, InstanceID: instance, Issuer: author.Issuer(d), ReleaseID: "claimed",
		Roots: []document.Key{root}, Source: gate.Folder(dir + "/.rollcall/objects"), StateDir: state,
	})
	tls := dir + "/d/tls"
	endpoint, err := pki.FromFiles(pki.Files{Certificate: tls + "/gate.pem", Key: tls + "/gate.key", Authorities: tls + "/ca.pem"})
	if err := document.First(gateErr, err); err != nil {
		return nil, "", err
	}
	server := httptest.NewUnstartedServer(g.Handler())
	server.TLS, server.Config.ErrorLog = endpoint.ServerConfig(author.CollectorName), log.New(io.Discard, "", 0)
	server.StartTLS()
	cleanup(server.Close)
	return g, server.URL[strings.LastIndex(server.URL, ":")+1:], nil
}

// await N waits until the ledger holds N admissions.
func awaitInventory(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		ts.Check(ts.Exec("rollcall", "evidence", "list", "--kind", "admission", "--json"))
		if number(strings.Count(ts.ReadFile("stdout"), "\n")) == args[0] {
			return
		}
	}
	ts.Fatalf("the ledger never held %s admissions", args[0])
}
