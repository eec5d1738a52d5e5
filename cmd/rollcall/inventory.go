package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/collector"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/inventory"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/query"
)

type inventoryCmd struct {
	deploymentArgs
	Command      []string `arg:"" optional:"" help:"After --, a command that prints pods as kubectl get pods -o json does. It is run with no shell."`
	Pods         string   `placeholder:"FILE" help:"What kubectl get pods -o json printed; - is standard input."`
	ECS          string   `placeholder:"CLUSTER/SERVICE" help:"An ECS service."`
	List         string   `placeholder:"FILE" help:"A CSV or YAML list of instance, address and release; - is standard input."`
	Port         uint16   `default:"9443" help:"Where gates listen, unless a list says (default: ${default})."`
	ReleaseLabel string   `default:"rollcall/release" help:"The pod label or annotation, or Docker label, that states the release (default: ${default})."`
	AllowIdle    bool     `help:"Believe a file or command that lists no gate."`

	Key       string   `placeholder:"KEY" help:"The key that signs inventories, as for rollcall sign. Without it, only the difference is shown."`
	Kid       string   `help:"The key's id in the trust policy, if not the file's own."`
	Issuer    string   `help:"The gates' readback_issuer. The default is the current inventory's, or else a scaffold's."`
	Lifetime  string   `placeholder:"DURATION" help:"How long an inventory lasts. The default is the current one's lifetime, or else 90d."`
	AcceptKey []string `placeholder:"INSTANCE=THUMBPRINT" sep:"none" help:"Accept this changed key."`
	KeepGoing bool     `help:"Submit although some gates have problems. They are listed, and cannot pass."`
	StartOver bool     `help:"Replace an inventory whose signer is no longer trusted, taking every key afresh."`

	TLS        string `default:"tls" placeholder:"DIR" help:"The folder of ca.pem, collector.pem and collector.key (default: ${default})."`
	CA         string `placeholder:"FILE" help:"The authorities of gates' certificates, in place of the folder's."`
	ClientCert string `placeholder:"FILE" and:"client" help:"A certificate that gates admit, in place of the collector's."`
	ClientKey  string `placeholder:"FILE" and:"client" help:"Its private key."`
	GateName   string `default:"gate" help:"The name in gates' certificates (default: ${default})."`

	Watch       bool          `help:"Keep the inventory current until stopped. It implies --keep-going."`
	Interval    time.Duration `default:"15s" help:"The pause between a watch's rounds (default: ${default})."`
	Grace       time.Duration `default:"2m" help:"How long a starting or draining gate may be silent (default: ${default})."`
	Timeout     time.Duration `default:"5s" help:"How long a gate has to answer (default: ${default})."`
	Concurrency int           `default:"128" help:"How many gates are asked at once (default: ${default})."`
}

func (c *inventoryCmd) Run(a *app) error {
	k, err := c.keeper(a)
	if err != nil {
		return err
	}
	if c.Watch {
		k.Watch(a.ctx, c.Interval, a.inventoryReporter())
		return nil
	}
	result, err := k.Sync(a.ctx)
	if _, refused := errors.AsType[*inventory.RefusedError](err); refused {
		return &exit{exitRefused, err}
	} else if err != nil {
		return err
	}
	if err := a.printInventory(result); err != nil {
		return err
	}
	switch {
	case result.Status == inventory.Held:
		return &exit{status: exitRefused}
	case result.Status == inventory.Waiting || result.Problems != nil:
		return &exit{status: exitInsufficient}
	default:
		return nil
	}
}

func (c *inventoryCmd) keeper(a *app) (k *inventory.Keeper, err error) {
	lifetime, _ := query.ParseDuration(c.Lifetime)
	switch {
	case c.Lifetime != "" && lifetime < inventory.MinLifetime:
		return nil, usagef("--lifetime: want 10m or more, such as 12h or 30d")
	case c.Interval <= 0 || c.Timeout <= 0 || c.Grace < 0 || c.Concurrency <= 0 || c.Port == 0:
		return nil, usagef("--interval, --timeout, --concurrency and --port must be above zero, and --grace not below")
	case c.Watch && (c.Pods == "-" || c.List == "-"):
		return nil, usagef("--watch cannot read standard input twice; name a file, or a command after --")
	case c.Watch && (c.Key == "" || c.StartOver):
		return nil, usagef("--watch needs --key, and does not take --start-over")
	}
	k = &inventory.Keeper{
		Now: time.Now, Grace: c.Grace, Timeout: c.Timeout, Concurrency: c.Concurrency,
		Issuer: c.Issuer, Lifetime: lifetime, AcceptKeys: c.AcceptKey, KeepGoing: c.KeepGoing, StartOver: c.StartOver,
	}
	if k.Deployment, err = c.checked(); err != nil {
		return nil, err
	}
	if k.Source, err = c.source(a); err != nil {
		return nil, err
	}
	endpoint, err := tlsFlags{TLS: c.TLS, CA: c.CA, Cert: c.ClientCert, Key: c.ClientKey}.endpoint(a, author.CollectorName)
	if err != nil {
		return nil, err
	}
	k.Ask = func(ctx context.Context, address string) (gate.Identity, error) {
		return collector.AskIdentity(ctx, endpoint.ClientConfig(c.GateName), address)
	}
	if k.Store, err = a.open(); err != nil || c.Key == "" {
		return k, err
	}
	if k.Signer, err = a.signer(c.Key, c.Kid); err != nil {
		return nil, err
	}
	front, err := a.front()
	k.Submit = func(ctx context.Context, files []pipeline.File) ([]pipeline.Outcome, error) {
		return front.Submit(ctx, files, actor())
	}
	return k, err
}

func (c *inventoryCmd) source(a *app) (inventory.Source, error) {
	layout := inventory.Layout{Port: c.Port, ReleaseLabel: c.ReleaseLabel}
	switch given := min(len(c.Command), 1) + min(len(c.Pods), 1) + min(len(c.List), 1) + min(len(c.ECS), 1); {
	case given != 1:
		return nil, usagef("name one source: --list, --pods, --ecs, or a command after --")
	case c.List != "":
		return c.file(c.List, layout.List(c.List)), nil
	case c.Pods != "":
		return c.file(c.Pods, layout.Pods), nil
	case c.ECS == "":
		return inventory.Command(c.Command, layout.Pods, c.AllowIdle), nil
	}
	return a.ecsSource(layout, c.ECS)
}

func (c *inventoryCmd) file(path string, parse inventory.Parser) inventory.Source {
	source := inventory.File(path, parse, c.AllowIdle)
	if c.Watch {
		return inventory.WhenStill(path, source)
	}
	return source
}

func (a *app) ecsSource(layout inventory.Layout, name string) (inventory.Source, error) {
	cluster, service, _ := strings.Cut(name, "/")
	if cluster == "" || service == "" || strings.Contains(service, "/") {
		return nil, usagef("an ECS service is CLUSTER/SERVICE, by their names")
	}
	settings, err := aws.LoadConfig(a.ctx)
	if err != nil {
		return nil, err
	}
	return layout.ECS(ecs.NewFromConfig(settings), cluster, service), nil
}
