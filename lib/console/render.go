package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/query"
)

//go:embed web
var web embed.FS

// They are parsed on first use, so that no other command starts slower.
var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"text": document.Visible, "words": words, "short": short, "count": count, "plural": plural,
		"clock": clock, "length": length, "tone": tone, "link": link, "deploymentLink": deploymentLink,
		"shownAs": shownAs, "gateWords": query.GateWords, "runShownAs": runShownAs,
		"list": func(items ...any) []any { return items },
	}).ParseFS(web, "web/*.html")
})

// frame is what every template gets.
type frame struct {
	Name, Title, Origin string
	Now                 time.Time
	Page                any

	request request
}

// render sends nothing until it has the whole page, so that a 200 is never cut short.
func (c *console) render(w http.ResponseWriter, r request, status int, name, title string, page any) error {
	t, err := templates()
	var body bytes.Buffer
	if err == nil {
		err = t.ExecuteTemplate(&body, name+".html", frame{name, title, c.p.Ledger.Origin(), c.p.Clock(), page, r})
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a client that has left cannot be told
	return nil
}

// Arg is one of the request's parameters.
func (f frame) Arg(name string) string { return f.request.Get(name) }

// Here links to this page's first part, with some parameters changed.
func (f frame) Here(pairs ...string) string { return f.At(f.request.URL.EscapedPath(), pairs...) }

// At is Here for another path.
func (f frame) At(path string, pairs ...string) string {
	var kept []string
	for name := range f.request.Values {
		if name != "page" && name != "cursor" {
			kept = append(kept, name, f.Arg(name))
		}
	}
	return link(path, append(kept, pairs...)...)
}

// Ago words how long before now something was.
func (f frame) Ago(t document.Time) string {
	if since := f.Now.Sub(t.Instant()); since >= time.Minute {
		return duration(since) + " ago"
	}
	return "just now"
}

// link takes names and values in turn. An empty value removes its name.
func link(path string, pairs ...string) string {
	values := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if values.Del(pairs[i]); pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	if len(values) == 0 {
		return path
	}
	return path + "?" + values.Encode()
}

// deploymentLink keeps names out of the path, where a browser would resolve "..".
func deploymentLink(path string, d document.Deployment) string {
	return link(path, "agent", d.AgentID, "env", d.Environment)
}
