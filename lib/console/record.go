package console

import (
	"fmt"
	"net/http"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

type recordPage struct {
	*record.Record
	Leaf       ledger.Leaf
	Gates      listing[*query.Gate]
	Bindings   []*readback.Binding // what gates had to hold, one for each release that any runs
	Warnings   []string
	Revocation *trust.Revocation
	Evaluation *query.Evaluated
}

func (c *console) showRecord(w http.ResponseWriter, r request) error {
	leaf, opened, err := query.Open(r.Context(), c.p, r.PathValue("record"))
	if err != nil {
		return err
	}
	page := recordPage{Record: opened, Leaf: leaf}
	page.Gates, err = list(r, "state", query.GateStates, query.Gates(opened), func(g *query.Gate) (string, string) { return g.State, g.Name })
	if err != nil {
		return err
	}
	if opened.Run != nil {
		page.Warnings = pipeline.Warnings(opened)
		for _, challenge := range opened.Run.Challenges {
			if challenge.Binding != nil {
				page.Bindings = append(page.Bindings, challenge.Binding)
			}
		}
		return c.render(w, r, http.StatusOK, "record", fmt.Sprint("Run ", leaf.Index), page)
	}
	if opened.Publication != nil {
		page.Bindings = append(page.Bindings, &opened.Publication.Binding)
		if page.Evaluation, err = query.EvaluationOf(r.Context(), c.p.Reader(), leaf); err != nil {
			return err
		}
	}
	if opened.Kind == record.KindRevocation {
		var newest trust.Ref
		for _, doc := range opened.Documents {
			if doc.Type == trust.TypeRevocation {
				newest = doc.Ref
			}
		}
		if page.Revocation, err = record.Document[trust.Revocation](r.Context(), c.p.Reader(), newest); err != nil {
			return err
		}
	}
	return c.render(w, r, http.StatusOK, "record", fmt.Sprint(words(opened.Kind), " ", leaf.Index), page)
}
