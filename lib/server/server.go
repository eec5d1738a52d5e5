// Package server puts rollcall's read-only pages on a socket, and keeps them
// from anyone who should not see the evidence.
package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/throttle"
)

// Config says where to listen, and who may ask.
type Config struct {
	Address string
	Token   string // asked of every client, as a bearer token or a Basic password
	TLS     *tls.Config
	Log     *slog.Logger

	// NoEvidence lets the address be any: what is served there is no evidence,
	// and checks its own clients if it needs to.
	NoEvidence bool
}

// ErrExposed means that an address is not on loopback, and is not protected.
var ErrExposed = errors.New("is not a loopback address, so it needs both a token and TLS")

const minTokenBytes = 16

// Server is a bound socket.
type Server struct {
	config   Config
	listener net.Listener
}

// Listen binds the address, unless that would expose it.
func Listen(ctx context.Context, c Config) (*Server, error) {
	host, _, err := net.SplitHostPort(c.Address)
	switch {
	case err != nil:
		return nil, err
	case c.Token != "" && len(c.Token) < minTokenBytes:
		return nil, fmt.Errorf("the token is shorter than %d characters", minTokenBytes)
	case !c.NoEvidence && !isLoopback(host) && (c.Token == "" || c.TLS == nil):
		return nil, fmt.Errorf("%s %w", c.Address, ErrExposed)
	}
	// The name is whatever the hosts file says, so it is not looked up.
	address := strings.Replace(strings.ToLower(c.Address), "localhost:", "127.0.0.1:", 1)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if c.TLS != nil {
		listener = tls.NewListener(listener, c.TLS)
	}
	return &Server{c, listener}, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// URL is where the server answers.
func (s *Server) URL() string {
	if s.config.TLS != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Serve answers until ctx ends, and then lets requests in hand finish.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// Guard refuses a request that lacks the token. Where there is no token it
// refuses any Host but loopback, since a web page can point its own name here.
// Each guarded handler has its own bound on the requests that it lets in.
func (s *Server) Guard(next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(s.config.Token))
	next = throttle.New(200, 8).Wrap(next) // few at once, since one may read a run of 100,000 gates
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !bearer {
			_, token, _ = r.BasicAuth()
		}
		got := sha256.Sum256([]byte(token))
		switch {
		case s.config.Token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "this server answers only to a loopback Host", http.StatusMisdirectedRequest)
		case s.config.Token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Basic realm="rollcall"`)
			http.Error(w, "give the token, as a bearer token or as the password", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
