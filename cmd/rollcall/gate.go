package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/s3source"
	"github.com/rollcall/rollcall/lib/sidecar"
)

const gatePort = 9443

type gateCmd struct {
	Run   gateRunCmd   `cmd:"" default:"withargs" help:"Be the gate beside OPA or another engine. The word run may be left out."`
	Ready gateReadyCmd `cmd:"" help:"Exit 0 if a sidecar is ready, for health checks."`
	Clear gateClearCmd `cmd:"" help:"Show the tampering that a sidecar has found, and let it pass again."`
	Check gateCheckCmd `cmd:"" help:"Test any gate against the protocol."`
}

type gateRunCmd struct {
	Agent    string   `required:"" env:"ROLLCALL_AGENT" help:"The agent's id."`
	Env      string   `required:"" env:"ROLLCALL_ENV" help:"The environment."`
	Release  string   `required:"" env:"ROLLCALL_RELEASE" help:"The release that this gate guards."`
	Instance string   `env:"ROLLCALL_INSTANCE" help:"Its id in the inventory. The default is the ECS task's id, or else the host name."`
	Issuer   string   `env:"ROLLCALL_ISSUER" help:"The inventory's readback_issuer. The default is a scaffold's."`
	RootKey  []string `required:"" env:"ROLLCALL_ROOT_KEY" placeholder:"FILE" help:"The public key that the store was provisioned with."`
	Dir      string   `required:"" env:"ROLLCALL_DIR" placeholder:"DIR" help:"Where this gate alone keeps its key, its floor and any incident."`

	Source       string        `required:"" env:"ROLLCALL_SOURCE" placeholder:"WHERE" help:"A folder such as .rollcall/objects, a mirror's https:// URL, or s3://BUCKET."`
	PublicSource bool          `env:"ROLLCALL_PUBLIC_SOURCE" help:"The URL is an ordinary web server's: use the system's CAs, and no client certificate."`
	MirrorName   []string      `default:"mirror" env:"ROLLCALL_MIRROR_NAME" help:"The name in the mirror's certificate (default: ${default})."`
	Interval     time.Duration `default:"10s" env:"ROLLCALL_INTERVAL" help:"Between pulls (default: ${default})."`

	OPA          string `env:"ROLLCALL_OPA" placeholder:"URL" help:"OPA's API, as http://HOST:PORT or unix:///PATH."`
	OPABundle    string `env:"ROLLCALL_OPA_BUNDLE" placeholder:"NAME" help:"The bundle whose revision is the policy_version, if OPA has several."`
	OPATokenFile string `env:"ROLLCALL_OPA_TOKEN_FILE" placeholder:"FILE" help:"A bearer token for OPA."`
	File         string `env:"ROLLCALL_FILE" placeholder:"FILE" help:"For another engine: the file that it loads the contract from."`
	Report       string `env:"ROLLCALL_REPORT" placeholder:"WHERE" help:"The URL or file where that engine says what it has loaded."`

	EngineInterval time.Duration `default:"5s" env:"ROLLCALL_ENGINE_INTERVAL" help:"Between looks at the engine (default: ${default})."`
	EngineTimeout  time.Duration `default:"3s" env:"ROLLCALL_ENGINE_TIMEOUT" help:"How long the engine has to answer. Keep it below the collector's deadline (default: ${default})."`
	Lease          time.Duration `default:"1m" env:"ROLLCALL_LEASE" help:"How long the engine may go on allowing if this process dies (default: ${default})."`

	Listen        string   `default:":9443" env:"ROLLCALL_LISTEN" placeholder:"ADDR" help:"Where the collector calls, over mTLS (default: ${default})."`
	Probes        string   `env:"ROLLCALL_PROBES" placeholder:"ADDR" help:"Where to serve /readyz and /healthz, over plain HTTP."`
	CollectorName []string `default:"collector" env:"ROLLCALL_COLLECTOR_NAME" help:"The names that may call (default: ${default})."`
	tlsFlags
}

func (c *gateRunCmd) Run(a *app) error {
	engine, err := c.engine()
	if err != nil {
		return err
	}
	endpoint, err := c.endpoint(a, author.GateName)
	if err != nil {
		return err
	}
	config, err := c.config(a, endpoint)
	if err != nil {
		return err
	}
	s, err := sidecar.New(sidecar.Config{Gate: config, Engine: engine, Interval: c.EngineInterval, Lease: c.Lease, Timeout: c.EngineTimeout})
	if err != nil {
		return &exit{exitRefused, err}
	}
	socket, err := a.bind("--listen", c.Listen, endpoint.ServerConfig(c.CollectorName...))
	if err != nil {
		return err
	}
	running, ctx := errgroup.WithContext(a.ctx)
	if c.Probes != "" {
		probes, err := a.bind("--probes", c.Probes, nil)
		if err != nil {
			return err
		}
		running.Go(func() error { return probes.Serve(ctx, s.Probes()) })
	}
	running.Go(func() error { return socket.Serve(ctx, s.Handler()) })
	uncleared := s.Run(ctx)
	if err := running.Wait(); err != nil || uncleared == nil {
		return err
	}
	return &exit{status: exitRefused} // the log has said why
}

func (c *gateRunCmd) engine() (engine sidecar.Engine, err error) {
	flag, token := "--opa", ""
	if c.OPATokenFile != "" {
		if token, err = readToken(c.OPATokenFile); err != nil {
			return nil, err
		}
	}
	switch {
	case c.OPA != "" && c.File+c.Report == "":
		engine, err = sidecar.NewOPA(c.OPA, token, c.OPABundle)
	case c.OPA+c.OPABundle+token == "" && c.File != "" && c.Report != "":
		flag = "--report"
		engine, err = sidecar.NewFile(c.File, c.Report)
	default:
		return nil, usagef("name one engine: --opa, or --file with --report")
	}
	if err != nil {
		return nil, usagef("%s: %w", flag, err)
	}
	return engine, nil
}

func (c *gateRunCmd) config(a *app, endpoint *pki.Endpoint) (config gate.Config, err error) {
	config = gate.Config{InstanceID: c.Instance, ReleaseID: c.Release, StateDir: c.Dir, Interval: c.Interval, Logger: a.logger()}
	if config.Deployment, err = (deploymentArgs{c.Agent, c.Env}).checked(); err != nil {
		return config, err
	}
	config.Issuer = cmp.Or(c.Issuer, author.Issuer(config.Deployment))
	if config.Roots, err = readPublicKeys(c.RootKey); err != nil {
		return config, err
	}
	if config.Source, err = c.source(a.ctx, endpoint); err != nil {
		return config, usagef("--source: %w", err)
	}
	if c.Instance == "" {
		config.InstanceID, err = sidecar.Instance(a.ctx)
	}
	return config, err
}

func (c *gateRunCmd) source(ctx context.Context, endpoint *pki.Endpoint) (gate.Source, error) {
	switch scheme, _, isURL := strings.Cut(c.Source, "://"); {
	case c.Source == "":
		return nil, errors.New("is empty")
	case !isURL:
		return gate.Folder(c.Source), nil
	case scheme == "s3":
		settings, err := aws.LoadConfig(ctx)
		if err != nil {
			return nil, err
		}
		return s3source.New(settings, c.Source)
	case c.PublicSource:
		return gate.Mirror(c.Source, nil)
	default:
		// A connection for each read, so that each meets the current certificates.
		return gate.Mirror(c.Source, &http.Transport{
			TLSClientConfig: endpoint.ClientConfig(c.MirrorName...), DisableKeepAlives: true, TLSHandshakeTimeout: 10 * time.Second,
		})
	}
}
