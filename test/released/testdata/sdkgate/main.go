// Command sdkgate is a user's program that embeds the gate, as the released
// docs/gates.md shows. It is built against both the released SDK and today's, so a
// change that stops it from compiling would break users' programs too.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
)

var (
	agent    = flag.String("agent", "", "the agent's id")
	env      = flag.String("env", "", "the environment")
	release  = flag.String("release", "", "the release that this gate guards")
	instance = flag.String("instance", "", "its id in the inventory")
	issuer   = flag.String("issuer", "", "the inventory's readback_issuer")
	rootKey  = flag.String("root-key", "", "the root's public key")
	source   = flag.String("source", "", "the folder of the store's objects")
	dir      = flag.String("dir", "", "the state folder")
	tlsDir   = flag.String("tls", "", "the folder of certificates")
	interval = flag.Duration("interval", 0, "between pulls")
	listen   = flag.String("listen", "", "where the collector calls")
	file     = flag.String("file", "", "where to keep writing the contract's state")
)

func main() {
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))

	g := must(gate.New(gate.Config{
		Deployment: document.Deployment{AgentID: *agent, Environment: *env},
		InstanceID: *instance, ReleaseID: *release, Issuer: *issuer,
		Roots:    []document.Key{must(document.ParsePublicKey(must(os.ReadFile(*rootKey))))},
		StateDir: *dir, Source: gate.Folder(*source), Interval: *interval,
	}))
	go g.Run(context.Background())

	endpoint := must(pki.FromFiles(pki.Files{
		Certificate: filepath.Join(*tlsDir, "gate.pem"), Key: filepath.Join(*tlsDir, "gate.key"), Authorities: filepath.Join(*tlsDir, "ca.pem"),
	}))
	socket := must(net.Listen("tcp", *listen))
	slog.Info("listening", "url", "https://"+socket.Addr().String())
	go func() {
		log.Fatal(http.Serve(tls.NewListener(socket, endpoint.ServerConfig("collector")), g.Handler()))
	}()

	var last string
	for range time.Tick(20 * time.Millisecond) {
		if now := state(g); now != last {
			if err := os.WriteFile(*file, fmt.Appendf(nil, `{"state": %q}`, now), 0o600); err != nil {
				log.Fatal(err)
			}
			last = now
		}
	}
}

// state asks for the contract as a program does before each action.
func state(g *gate.Gate) string {
	contract, err := g.Contract()
	if closed, ok := errors.AsType[*gate.Error](err); ok {
		return string(closed.State)
	}
	if _, listed := contract.Capabilities.Tools["search_tickets"]; !listed {
		return "a contract without search_tickets"
	}
	return string(gate.Active)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
