package console

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/query"
)

type format struct{ Name, Title, Extension, About string }

var formats = []format{
	{"csv", "CSV", "csv", "One row for each record, safe to open in a spreadsheet."},
	{"jsonl", "JSON Lines", "jsonl", "The ledger’s leaves, one a line."},
	{"oscal", "OSCAL", "oscal.json", "Runs as assessment results, for governance tools."},
	{"ocsf", "OCSF", "ocsf.jsonl", "Runs as Compliance Findings, for a security data lake."},
}

// attachment holds its headers back until the first byte, so that an early error is a page.
type attachment struct {
	to      http.ResponseWriter
	name    string
	started bool
}

func (a *attachment) Write(data []byte) (int, error) {
	if !a.started {
		a.started = true
		a.to.Header().Set("Content-Type", "application/octet-stream")
		a.to.Header().Set("Content-Disposition", `attachment; filename="rollcall-`+a.name+`"`)
	}
	return a.to.Write(data)
}

// send streams a file, whose name is never a user's text.
func send(w http.ResponseWriter, name string, write func(io.Writer) error) error {
	file := &attachment{to: w, name: name}
	err := write(file)
	if err == nil {
		_, _ = file.Write(nil) // in case it is empty
	} else if file.started {
		panic(http.ErrAbortHandler) // a broken connection, lest part of a file pass for all of it
	}
	return err
}

func sendBytes(w http.ResponseWriter, name string, data []byte, err error) error {
	return send(w, name, func(w io.Writer) error {
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

func (c *console) showDownloads(w http.ResponseWriter, r request) error {
	if _, err := query.NewSearch(c.p, query.TermsOf(r.Get)); err != nil {
		return err
	}
	checkpoint, err := c.p.Checkpoint(r.Context())
	if err != nil {
		return err
	}
	return c.render(w, r, http.StatusOK, "downloads", "Downloads", struct {
		Checkpoint ledger.Checkpoint
		Formats    []format
	}{checkpoint, formats})
}

func (c *console) sendCheckpoint(w http.ResponseWriter, r request) error {
	checkpoint, err := c.p.Checkpoint(r.Context())
	return sendBytes(w, fmt.Sprintf("%d.checkpoint", checkpoint.Size), checkpoint.Note, err)
}

func (c *console) sendContract(w http.ResponseWriter, r request) error {
	data, digest, err := c.envelope(r)
	return sendBytes(w, "contract-"+short(digest)+".json", data, err)
}

func (c *console) sendRecord(w http.ResponseWriter, r request) error {
	leaf, _, err := query.Open(r.Context(), c.p, r.PathValue("record"))
	if err != nil {
		return err
	}
	data, err := c.p.Ledger.Record(r.Context(), leaf.RecordSHA256)
	return sendBytes(w, fmt.Sprintf("record-%d.json", leaf.Index), data, err)
}

func (c *console) sendProof(w http.ResponseWriter, r request) error {
	leaf, err := query.Lookup(r.Context(), c.p.Ledger, r.PathValue("record"))
	if err != nil {
		return err
	}
	data, err := query.Proof(r.Context(), c.p, leaf.Index)
	return sendBytes(w, fmt.Sprintf("record-%d.tlog-proof", leaf.Index), data, err)
}

func (c *console) sendExport(w http.ResponseWriter, r request) error {
	search, err := query.NewSearch(c.p, query.TermsOf(r.Get))
	if err != nil {
		return err
	}
	var name string // Export refuses a format that has none
	for _, f := range formats {
		if f.Name == r.Get("format") {
			name = "evidence." + f.Extension
		}
	}
	return send(w, name, func(w io.Writer) error { return search.Export(r.Context(), w, r.Get("format"), nil) })
}

func (c *console) sendReport(w http.ResponseWriter, r request) error {
	report, err := query.NewReport(r.Context(), c.p, query.ReportTerms{Agent: r.Get("agent"), Env: r.Get("env"), Since: r.Get("since"), Until: r.Get("until")})
	if err != nil {
		return err
	}
	return send(w, "report.html", report.WriteHTML)
}

// sendBundle needs a later leaf to end the period, since it may not write a seal.
func (c *console) sendBundle(w http.ResponseWriter, r request) error {
	d, nameErr := deploymentOf(r)
	s := audit.Selection{Deployments: []document.Deployment{d}, Now: c.p.Clock()}
	var err error
	if s.Since, s.Until, err = query.ParsePeriod(r.Get("since"), r.Get("until"), s.Now); nameErr != nil || err != nil {
		return document.First(nameErr, err)
	}
	newest, known, leafErr := c.p.Ledger.LatestOf(r.Context(), d, "")
	keys, err := pipeline.PublicKeys(r.Context(), c.p.LedgerKeys)
	if err := document.First(leafErr, err); err != nil {
		return err
	}
	last := newest.LoggedAt.Instant()
	late := errors.New("reaches past the deployment's newest record, of " + string(newest.LoggedAt) +
		"; give an earlier time, or run rollcall evidence bundle, which can seal the chain")
	switch {
	case !known:
		return fmt.Errorf("the ledger has no evidence of %s: %w", d, port.ErrNotFound)
	case s.Until.After(last):
		return query.BadInput("until", late)
	case !s.Since.Before(last):
		return query.BadInput("since", late)
	case s.Until.IsZero():
		s.Until = last
	}
	return send(w, "bundle.tgz", func(w io.Writer) error { return audit.WriteBundle(r.Context(), w, c.p.Ledger, c.p.Objects, keys, s) })
}
