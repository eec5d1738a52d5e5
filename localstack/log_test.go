//go:build stack

package localstack

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/torchwood"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/mod/sumdb/note"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/localstack/server"
)

func (s *stack) logSize(t testing.TB) int64 { return must(s.reader.Checkpoint(t.Context()))(t).Size }

// fillTile logs seals, past every policy, until the log's last tile lacks one leaf.
func (d *site) fillTile(t testing.TB) {
	s := d.stack
	check(t, fanout.Each(t.Context(), int(255-s.logSize(t)%256), func(ctx context.Context, _ int) error {
		return s.reader.Seal(ctx, d.Deployment, "suite")
	}))
}

// versions returns a key once for each version of it.
func (s *stack) versions(t testing.TB, bucket, prefix string) (keys []string) {
	pages := s3.NewListObjectVersionsPaginator(s.s3, &s3.ListObjectVersionsInput{Bucket: &bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		for _, version := range must(pages.NextPage(t.Context()))(t).Versions {
			keys = append(keys, *version.Key)
		}
	}
	return keys
}

// wantStockClientReads has torchwood's client read the whole log from the log bucket, which LocalStack serves to anyone.
func (s *stack) wantStockClientReads(t *testing.T) {
	ctx := t.Context()
	tiles := must(torchwood.NewTileFetcher(s.local.Endpoint+"/"+s.LogBucket+"/ledger/", torchwood.WithUserAgent("rollcall's tests")))(t)
	verifier := must(ledger.NoteVerifier(s.LedgerOrigin, must(s.reader.LedgerKey(ctx))(t)))(t)
	signed := must(note.Open(must(tiles.ReadEndpoint(ctx, "checkpoint"))(t), note.VerifierList(verifier)))(t)
	tree, client := must(torchwood.ParseCheckpoint(signed.Text))(t).Tree, must(torchwood.NewClient(tiles))(t)
	var read int64
	for range 2 { // it leaves the last, partial tile for a second call
		for range client.Entries(ctx, tree, read) {
			read++
		}
		check(t, client.Err())
	}
	equal(t, "the leaves that it read", read, s.logSize(t))
}

func (s *stack) pruning(t *testing.T) {
	d := s.newSite(t, 1).release()
	d.fillTile(t)
	replaced := func() int {
		return len(s.versions(t, s.LogBucket, "ledger/tile/0/000.p/")) + len(s.versions(t, s.LogBucket, "ledger/tile/entries/000.p/"))
	}
	if replaced() == 0 {
		t.Fatal("there is nothing to prune")
	}
	d.verify(readback.Pass, readback.ReasonComplete)
	equal(t, "partial tiles of the full one", replaced(), 0)
	equal(t, "versions of the checkpoint", len(s.versions(t, s.LogBucket, "ledger/checkpoint")), 1)
	equal(t, "tiles and checkpoints in the locked bucket", len(s.versions(t, s.EvidenceBucket, "ledger/")), 0)
	d.verify(readback.Pass, readback.ReasonComplete)
	s.wantStockClientReads(t)
}

// dailyCheckpoint puts an older live checkpoint back, as someone who has removed the bucket's policy could.
func (s *stack) dailyCheckpoint(t *testing.T) {
	const live = "ledger/checkpoint"
	days := s.versions(t, s.EvidenceBucket, "checkpoints/")
	if len(days) == 0 {
		t.Fatal("no tick has kept a checkpoint")
	}
	s.checkLocked(t, days[len(days)-1], retentionDays)

	size, older := s.logSize(t), matching(s.proxy.all(), "s3:PutObject", live)[1].body
	must(s.s3.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &s.LogBucket, Key: new(live), Body: bytes.NewReader(older)}))(t)
	fault := decode[audit.Report](t, s.rollcall(t, auditor, 1, "audit", "--json")).Faults[0]
	if fault.Where != live || !strings.Contains(fault.What, "has gone back") {
		t.Errorf("the audit's first fault is %v", fault)
	}
	s.tick(t)
	if mended := s.logSize(t); mended < size {
		t.Errorf("after a tick the log has %d of its %d leaves", mended, size)
	}
	equal(t, "pruned tiles that are back", len(s.versions(t, s.LogBucket, "ledger/tile/entries/000.p/")), 0)
}

// TestAReleasedStackKeepsItsLog deploys the released commit, whose log lies in the locked bucket, and updates it.
func TestAReleasedStackKeepsItsLog(t *testing.T) {
	t.Parallel()
	server.Make(t, ".tools/released-stack/cdk-app")
	s := emptyStack(t, 0)
	s.tools = "released-stack"
	s.deploy(t)
	s.stopSchedule(t)
	equal(t, "the format of its settings", s.FormatVersion, 1)
	s.send(t, s.Queues[port.Evidence], []byte(`{"chores":true}`)) // which begins its ledger
	s.drain(t)
	d := s.newSite(t, 1).release()
	d.fillTile(t)
	d.verify(readback.Pass, readback.ReasonComplete)
	d.verify(readback.Pass, readback.ReasonComplete)
	saved := filepath.Join(t.TempDir(), "checkpoint")
	s.rollcall(t, auditor, 0, "audit", "--save-checkpoint", saved)
	leaves, locked := s.rollcall(t, auditor, 0, "evidence", "list", "--json"), s.versions(t, s.EvidenceBucket, "ledger/")
	if !slices.Contains(locked, "ledger/tile/entries/000") {
		t.Fatalf("the released stack has no full tile among %q", locked)
	}

	// The log is whole and goes on before any of it is copied.
	s.tools = ""
	s.deploy(t)
	s.stopSchedule(t)
	equal(t, "the stack's status", s.template.status, "UPDATE_COMPLETE")
	equal(t, "the leaves", string(s.rollcall(t, auditor, 0, "evidence", "list", "--json")), string(leaves))
	d.verify(readback.Pass, readback.ReasonComplete)
	s.rollcall(t, auditor, 0, "audit", "--checkpoint", saved)

	s.tick(t)
	check(t, s.store.CheckLogBucket(t.Context()))
	s.rollcall(t, auditor, 0, "audit", "--checkpoint", saved)
	s.wantStockClientReads(t)
	equal(t, "the old log", s.versions(t, s.EvidenceBucket, "ledger/"), locked)
	equal(t, "days that an old commit is now locked", days(s.head(t, "commits/"+strings.Repeat("0", 19)).ObjectLockRetainUntilDate), retentionDays*5/4)
	s.callsAreAllowed(t)
}
