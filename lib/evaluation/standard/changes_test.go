package standard

import (
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

var (
	reranked = add("retrieval.yaml", "rerank: true\n")
	rerun    = swap(audits+"eval-run.ragas.csv", "0.9,", "0.91,")
)

func stamped(s *site) {
	file, err := Stamp(s.files, s.now)
	s.must(err)
	put(file.Path, string(file.Data))(s)
}

func TestStaleResultsCannotBeStamped(t *testing.T) {
	s := newSite(t, reranked, rerun, stamped, reranked)
	_, err := Stamp(s.files, s.now)
	documenttest.WantError(t, err, "not made again since the retrieval changed: run")
}
