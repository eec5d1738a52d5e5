package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/sidecar"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// deployHere releases 1.10 of bot in live, in a new working folder, and keeps a checkpoint.
func deployHere(t *testing.T) *scaffoldCmd {
	t.Chdir(t.TempDir())
	trusttest.Must(commands(t, "keygen root; init --root-key root.pub; scaffold bot --env live --dir d --gate old=root.pub --collector https://127.0.0.1:1"))(t)
	save(t, "d/profile.yaml", documenttest.Replace(t, load(t, "d/profile.yaml"), `"1.0.0"`, "1.10"))
	scaffold := &scaffoldCmd{deploymentArgs: deploymentArgs{"bot", "live"}, Dir: "d"}
	for _, step := range append(scaffold.steps("root.key"), row("audit", "--save-checkpoint", "kept")) {
		trusttest.Must(commands(t, strings.Join(step, " ")))(t)
	}
	return scaffold
}

func withInput(path string, read func() (string, error)) func() (string, error) {
	return func() (said string, err error) {
		defer func(own *os.File) { os.Stdin = own }(os.Stdin)
		if os.Stdin, err = os.Open(path); err != nil {
			return "", err
		}
		defer os.Stdin.Close()
		return read()
	}
}

// secretsAfter shows what a command has stored.
func secretsAfter(t *testing.T, line string) func() (string, error) {
	return func() (stored string, err error) {
		_, err = commands(t, line)
		for _, path := range trusttest.Must(filepath.Glob(".rollcall/secrets/*"))(t) {
			stored += load(t, path)
		}
		return stored, err
	}
}

// gateRoot shows the root that a sidecar would pin.
func gateRoot(t *testing.T, path string) func() (string, error) {
	return func() (string, error) {
		c := gateRunCmd{Agent: "bot", Env: "live", Instance: "g", Source: "objects", RootKey: []string{path}}
		config, err := c.config(newApp(t.Context(), io.Discard, io.Discard), nil)
		if err != nil {
			return "", err
		}
		return config.Roots[0].ID, nil
	}
}

// reported shows the policy version that a sidecar would find.
func reported(t *testing.T, path string) func() (string, error) {
	return func() (string, error) {
		report, err := trusttest.Must(sidecar.NewFile("unused", path))(t).Report(t.Context())
		return fmt.Sprintf("%q", report.PolicyVersion), err
	}
}

// collected shows the gates that a collector would ask.
func collected(t *testing.T, path string) func() (string, error) {
	return func() (string, error) {
		agents := trusttest.Must((&collectorCmd{Gates: []string{"bot=file://" + path}}).agents(nil))(t)
		addresses, err := agents["bot"].Find(t.Context())
		return fmt.Sprint(addresses), err
	}
}

// served shows how serve and console answer a client that has the token.
func served(t *testing.T, token string) func() (string, error) {
	own := trusttest.Must(author.ReadIdentity("d/tls/verifier.pem", "d/tls/verifier.key"))(t)
	client := trusttest.Must(pki.FromPEM(own, []byte(load(t, "d/tls/ca.pem"))))(t).ClientConfig(author.CollectorName)
	return func() (string, error) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		flags := listenFlags{Listen: "127.0.0.1:0", TokenFile: "d/tls/token", Cert: "d/tls/collector.pem", Key: "d/tls/collector.key"}
		socket, err := flags.listen(newApp(ctx, io.Discard, io.Discard), slog.New(slog.DiscardHandler))
		if err != nil {
			return "", err
		}
		go socket.Serve(ctx, socket.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))) //nolint:errcheck // the request shows a failure
		request := trusttest.Must(http.NewRequest(http.MethodGet, socket.URL(), nil))(t)
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := (&http.Transport{TLSClientConfig: client, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return "", err
		}
		defer reply.Body.Close()
		return reply.Status + " from " + reply.TLS.PeerCertificates[0].Subject.CommonName, nil
	}
}

// floorOfNewGate returns the file of a gate that has pulled from the store.
func floorOfNewGate(t *testing.T, root document.Key) string {
	dir := t.TempDir()
	g := trusttest.Must(gate.New(gate.Config{
		Deployment: document.Deployment{AgentID: "bot", Environment: "live"}, InstanceID: "g", Issuer: "test", ReleaseID: "1.10",
		Roots: []document.Key{root}, Source: gate.Folder(".rollcall/objects"), StateDir: dir,
	}))(t)
	documenttest.WantError(t, g.Refresh(t.Context()), "")
	return load(t, filepath.Join(dir, gate.FloorName))
}

// floorSeq shows how far a restore would take a gate to have come.
func floorSeq(path string) func() (string, error) {
	return func() (string, error) {
		seen, err := readFloors(path)
		if err != nil {
			return "", err
		}
		return fmt.Sprint("admission ", seen[0].Admission.Seq), nil
	}
}
