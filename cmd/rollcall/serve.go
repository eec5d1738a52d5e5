package main

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/server"
	"github.com/rollcall/rollcall/lib/service"
)

// listenFlags say where evidence is served, and to whom.
type listenFlags struct {
	Listen    string `default:"127.0.0.1:8470" placeholder:"ADDR" help:"Where to listen (default: ${default}). Any address but loopback needs a token and TLS."`
	TokenFile string `placeholder:"FILE" help:"A token that clients must give, as a bearer token or a password."`
	Cert      string `placeholder:"FILE" and:"tls" help:"The server's certificate chain."`
	Key       string `placeholder:"FILE" and:"tls" help:"Its private key."`
}

func (f *listenFlags) listen(a *app, log *slog.Logger) (*server.Server, error) {
	config := server.Config{Address: f.Listen, Log: log}
	if f.TokenFile != "" {
		var err error
		if config.Token, err = readToken(f.TokenFile); err != nil {
			return nil, err
		}
	}
	if f.Cert != "" {
		id, readErr := author.ReadIdentity(f.Cert, f.Key)
		pair, err := id.Pair()
		if err := document.First(readErr, author.InFile(f.Cert+" and "+f.Key, err)); err != nil {
			return nil, err
		}
		config.TLS = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{*pair}}
	}
	s, err := server.Listen(a.ctx, config)
	if err != nil {
		return nil, usagef("--listen: %w", err)
	}
	return s, nil
}

type serveCmd struct {
	listenFlags
	Grace time.Duration `default:"30s" help:"How long runs in hand may take to finish on a stop (default: ${default})."`
}

func (c *serveCmd) Run(a *app) error {
	front, err := a.front()
	if err != nil {
		return err
	}
	p, embedded := front.(*pipeline.Pipeline)
	if !embedded {
		return usagef("a stack runs its own schedule; serve is for the embedded store")
	}
	log := a.logger()
	socket, err := c.listen(a, log)
	if err != nil {
		return err
	}
	a.store.OnWait(func(blocked *port.BlockedError) { log.Warn("waiting", "cause", blocked.Error()) })
	// Commands write to this store themselves, so nothing ever waits in transit.
	s := service.New(p, nil, log)
	s.TickPeriod, s.Debounce = 2*time.Second, time.Second
	monitor := server.NewMonitor(s)
	routes := evidenceRoutes(socket, p)
	routes.HandleFunc("GET /healthz", monitor.Health)
	routes.Handle("GET /metrics", socket.Guard(http.HandlerFunc(monitor.Metrics)))

	ctx, stop := context.WithCancel(a.ctx)
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx, c.Grace, monitor.Beat) })
	log.Info("serving", "url", socket.URL())
	err = socket.Serve(ctx, routes)
	stop()
	running.Wait()
	log.Info("stopped")
	return err
}
