package console_test

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestPagesShowTheEvaluation(t *testing.T) {
	f, w := newFixture(t), trusttest.New(t)
	f.Now, w.Root, w.Signer = w.Now, f.root, trusttest.Must(pipeline.PublicKeys(t.Context(), f.p.ContractKeys))(t)[0]
	release := w.EvaluatedRelease(1, func(r *evaluation.Record) {
		r.Controls[4].Status = evaluation.Waived
		r.Controls[4].Lapse = &evaluation.Lapse{Of: evaluation.Waiver, At: document.TimeOf(w.Now.Add(time.Hour))}
	})
	var files []pipeline.File
	for _, e := range []*document.Envelope{w.Policy(1, w.AllowEvaluation), release.Manifest, release.Profile, release.Evaluation} {
		files = append(files, pipeline.File{Name: e.Digest(), Data: e.Bytes()})
	}
	trusttest.Must(f.p.Submit(t.Context(), files, "test"))(t)
	for _, path := range []string{"/records/2", "/contracts/" + document.Digest(w.Contract())} {
		f.shows(path, 200, "Evaluated PASS on", "1 waived (AIEV-04)", "!(AIEV-04) Evaluated")
	}
}

func TestPagesSayHowMuchWasCompared(t *testing.T) {
	f, w := newFixture(t), trusttest.New(t)
	f.Now, w.Root, w.Signer = w.Now, f.root, trusttest.Must(pipeline.PublicKeys(t.Context(), f.p.ContractKeys))(t)[0]
	release := w.Build(1, 1)
	files := []pipeline.File{{Name: "authority.yaml", Data: []byte(trusttest.Authority)}}
	for _, e := range []*document.Envelope{w.Policy(1), release.Manifest, release.Profile, release.Goal} {
		files = append(files, pipeline.File{Name: e.Digest(), Data: e.Bytes()})
	}
	trusttest.Must(f.p.Submit(t.Context(), files, "test"))(t)
	for _, path := range []string{"/records/2", "/contracts/" + document.Digest(w.Contract())} {
		f.shows(path, 200, "Authority envelope Compared: tools and environment only", "Ceiling Not compared",
			"Goal manifest Compared: signature, bindings and period, but not its objectives")
	}
	f.shows("/records/1", 200, "Rules Level 2, from admission 1")
}
