package main

import (
	"net/http"

	"github.com/rollcall/rollcall/lib/api"
	"github.com/rollcall/rollcall/lib/console"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/server"
)

type consoleCmd struct {
	listenFlags
}

func (c *consoleCmd) Run(a *app) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	socket, err := c.listen(a, a.logger())
	if err != nil {
		return err
	}
	if !a.JSON {
		a.say("The console only reads, and starts no runs. Ctrl-C stops it.")
		a.next("open " + socket.URL())
	} else if err := a.printJSON(map[string]string{"url": socket.URL()}); err != nil {
		return err
	}
	return socket.Serve(a.ctx, evidenceRoutes(socket, p))
}

// evidenceRoutes puts the console and the API behind the socket's guard.
func evidenceRoutes(socket *server.Server, p *pipeline.Pipeline) *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("/", socket.Guard(console.New(p)))
	routes.Handle("/v1/", socket.Guard(api.New(p)))
	return routes
}
