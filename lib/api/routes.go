package api

import (
	"context"
	_ "embed" // for the OpenAPI file
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
)

//go:embed openapi.json
var openAPI []byte

// arguments gives a parameter of the path or the query string, or "".
type arguments = func(name string) string

type route struct {
	path       string
	parameters []string
	answer     func(context.Context, *pipeline.Pipeline, arguments) (any, error)
	result     reflect.Type // to which a test holds openapi.json
}

func get[T any](path string, answer func(context.Context, *pipeline.Pipeline, arguments) (T, error), parameters ...string) route {
	untyped := func(ctx context.Context, p *pipeline.Pipeline, arg arguments) (any, error) {
		return answer(ctx, p, arg)
	}
	return route{path, parameters, untyped, reflect.TypeFor[T]()}
}

var routes = []route{
	get("/v1/deployments", listDeployments, "cursor", "limit"),
	get("/v1/evidence", listEvidence, slices.Concat(query.TermNames, []string{"order", "cursor", "limit"})...),
	get("/v1/evidence/{record}", getRecord),
	get("/v1/evidence/{record}/gates", listGates, "cursor", "limit"),
	get("/v1/evidence/{record}/proof", getProof),
	get("/v1/held", func(ctx context.Context, p *pipeline.Pipeline, arg arguments) (*query.Held, error) {
		return query.HeldAt(ctx, p, document.Deployment{AgentID: arg("agent"), Environment: arg("env")}, arg("gate"), arg("at"))
	}, "agent", "env", "gate", "at"),
	get("/v1/report", func(ctx context.Context, p *pipeline.Pipeline, arg arguments) (*query.Report, error) {
		return query.NewReport(ctx, p, query.ReportTerms{Agent: arg("agent"), Env: arg("env"), Since: arg("since"), Until: arg("until")})
	}, "agent", "env", "since", "until"),
	get("/v1/contracts/{sha256}", getContract),
	get("/v1/checkpoint", getCheckpoint),
	get("/v1/openapi.json", func(context.Context, *pipeline.Pipeline, arguments) (jsontext.Value, error) { return openAPI, nil }),
}

func listDeployments(ctx context.Context, p *pipeline.Pipeline, arg arguments) (page query.Page[pipeline.Standing], err error) {
	paging, err := query.ParsePaging(arg("cursor"), arg("limit"))
	if err != nil {
		return page, err
	}
	return query.Deployments(ctx, p, paging)
}

func listEvidence(ctx context.Context, p *pipeline.Pipeline, arg arguments) (page query.Page[query.Row], err error) {
	search, searchErr := query.NewSearch(p, query.TermsOf(arg))
	paging, pagingErr := query.ParsePaging(arg("cursor"), arg("limit"))
	if arg("order") != "" {
		err = query.BadInput("order", document.OneOf("newest", "oldest")("", arg("order")))
	}
	if err := document.First(searchErr, pagingErr, err); err != nil {
		return page, err
	}
	return search.Page(ctx, query.Order(arg("order") != "oldest"), paging)
}

func getRecord(ctx context.Context, p *pipeline.Pipeline, arg arguments) (*query.Summary, error) {
	leaf, r, err := query.Open(ctx, p, arg("record"))
	if err != nil {
		return nil, err
	}
	return query.Summarize(query.RowOf(leaf), r), nil
}

func listGates(ctx context.Context, p *pipeline.Pipeline, arg arguments) (page query.Page[*query.Gate], err error) {
	paging, err := query.ParsePaging(arg("cursor"), arg("limit"))
	if err != nil {
		return page, err
	}
	_, r, err := query.Open(ctx, p, arg("record"))
	if err != nil {
		return page, err
	}
	return query.PageOfGates(r, paging)
}

type proof struct {
	Proof string `json:"proof"`
}

func getProof(ctx context.Context, p *pipeline.Pipeline, arg arguments) (proof, error) {
	leaf, err := query.Lookup(ctx, p.Ledger, arg("record"))
	if err != nil {
		return proof{}, err
	}
	text, err := query.Proof(ctx, p, leaf.Index)
	return proof{string(text)}, err
}

func getContract(ctx context.Context, p *pipeline.Pipeline, arg arguments) (jsontext.Value, error) {
	if err := document.CheckDigest("", arg("sha256")); err != nil {
		return nil, query.BadInput("sha256", err)
	}
	return p.Contract(ctx, arg("sha256"), "")
}

type checkpoint struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size"`
	Root   string `json:"root"`
	Note   string `json:"checkpoint"`
}

func getCheckpoint(ctx context.Context, p *pipeline.Pipeline, _ arguments) (checkpoint, error) {
	c, err := p.Checkpoint(ctx)
	return checkpoint{c.Origin, c.Size, c.Root.String(), string(c.Note)}, err
}
