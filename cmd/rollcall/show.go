package main

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/record"
)

type evidenceShowCmd struct {
	Record string `arg:"" help:"A leaf's index, or 12 or more digits of a record's digest."`
	Proof  bool   `help:"Print its proof of inclusion, as c2sp.org/tlog-proof@v1."`
}

func (c *evidenceShowCmd) Run(a *app) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	leaf, err := query.Lookup(a.ctx, p.Ledger, c.Record)
	switch {
	case errors.As(err, new(*query.InputError)):
		return &exit{exitUsage, err}
	case errors.Is(err, port.ErrNotFound):
		return refusef("the ledger has no record %s; see %s", c.Record, a.command("evidence", "list"))
	case err != nil:
		return err
	case c.Proof:
		return a.printProof(leaf)
	}
	if a.JSON {
		data, err := p.Ledger.Record(a.ctx, leaf.RecordSHA256)
		if err == nil {
			_, err = a.stdout.Write(append(data, '\n'))
		}
		return err
	}
	r, err := p.ReadRecord(a.ctx, leaf.RecordSHA256)
	if err != nil {
		return err
	}
	evaluated, err := query.EvaluationOf(a.ctx, p.Reader(), leaf)
	if err != nil {
		return err
	}
	a.facts(recordRows(leaf, r, evaluated))
	if r.Run != nil {
		a.say("")
		a.printResult(pipeline.ResultOf(r, leaf.RecordSHA256))
	}
	a.next("see the whole record with " + a.command("evidence", "show", number(leaf.Index), "--json"))
	return nil
}

func (a *app) printProof(leaf ledger.Leaf) error {
	proof, err := query.Proof(a.ctx, a.pipeline, leaf.Index)
	if err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(map[string]string{"proof": string(proof)})
	}
	_, err = a.stdout.Write(proof)
	return err
}

func recordRows(leaf ledger.Leaf, r *record.Record, evaluated *query.Evaluated) [][]string {
	rows := [][]string{
		row("record", leaf.RecordSHA256), row("leaf", number(leaf.Index)), row("time", clock(r.Time)), row("kind", r.Kind),
		row("agent", r.AgentID), row("environment", r.Environment), row("release", r.ReleaseID), row("trigger", r.Trigger),
	}
	if r.Run == nil {
		rows = append(rows, row("status", r.Status), row("reason", r.Reason), row("detail", r.Detail))
	}
	if r.Admission != nil {
		rows = append(rows, row("admission", number(r.Admission.Seq)))
	}
	if r.Rules != nil {
		rows = append(rows, row("rules", fmt.Sprintf("level %d, from admission %d", r.Rules.Level, r.Rules.From)))
	}
	for _, doc := range r.Documents {
		named := record.Short(doc.SHA256)
		if doc.KeyID != "" {
			named += ", signed by " + doc.KeyID
		}
		rows = append(rows, row(string(doc.Type), named))
	}
	if r.Rotation != nil {
		rows = append(rows, row("root version", number(r.Rotation.Version)), row("ledger key", r.Rotation.LedgerKey))
		for _, thumbprint := range r.Rotation.Roots {
			rows = append(rows, row("root key", thumbprint))
		}
	}
	if r.Refusal != nil {
		rows = append(rows, row("refused", r.Refusal.SHA256))
	}
	if r.Publication != nil {
		if evaluated != nil {
			rows = append(rows, row("evaluated", evaluated.String()))
		}
		for _, c := range r.Publication.Compared.List() {
			if c.Made {
				rows = append(rows, row("compared with", c.Fact+": "+c.Extent))
			} else {
				rows = append(rows, row("NOT compared with", c.Fact))
			}
		}
	}
	if r.Run != nil {
		for _, c := range r.Run.Challenges {
			rows = append(rows, row("challenge", fmt.Sprintf("release %s, nonce %s", document.Quote(c.ReleaseID), c.Disposition)))
		}
		rows = append(rows, row("jtis", r.Run.JTIs))
		if c := r.Run.Collector; c != nil {
			rows = append(rows, row("silent addresses", c.Addresses()), row("format levels", c.Formats()))
		}
	}
	return rows
}
