//go:build unix

package faulttest

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/trust"
)

// killer kills commands at random moments. Its reach follows the machine's speed, so that it spans a whole command.
type killer struct {
	*testing.T
	reach time.Duration
	dead  int
}

// run reports whether the command lived to succeed. It may end in no other way than that or the kill.
func (k *killer) run(args ...string) (succeeded bool) {
	ctx, cancel := context.WithTimeout(k.Context(), 20*time.Millisecond+rand.N(k.reach))
	defer cancel()
	cmd := exec.CommandContext(ctx, *binary, args...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	out, _ := cmd.CombinedOutput() // its status says how it ended
	switch status := cmd.ProcessState.ExitCode(); status {
	case -1:
		k.dead, k.reach = k.dead+1, k.reach*5/4
	case 0:
		k.reach = k.reach*2/3 + 1
		return true
	default:
		k.Fatalf("%v: exit %d, after only kills\n%s", args, status, out)
	}
	return false
}

// inStore opens a folder for as long as do runs.
func inStore(t *testing.T, dir string, do func(*embedded.Store, *pipeline.Pipeline)) {
	store := must(embedded.Open(dir))(t)
	defer store.Close()
	do(store, pipeline.New(store.Backend, store.Root, store.LedgerOrigin))
}

// killedWhileBackingUp holds that a kill leaves all that the last finished backup had, fit to restore.
func killedWhileBackingUp(t *testing.T) {
	h, k, dir := newHost(t, t.TempDir()), &killer{T: t, reach: 200 * time.Millisecond}, t.TempDir()
	h.open()
	var promised int64
	for round := 0; k.dead < *kills || promised == 0; round++ {
		h.run(h.next(round), unharmed)
		if k.run("--state", h.dir, "backup", dir) {
			promised = must(h.reader.Checkpoint(t.Context()))(t).Size
			inStore(t, dir, func(_ *embedded.Store, p *pipeline.Pipeline) {
				b := breaches{}
				b.audit(t, p)
				b.report(t)
			})
		}
		if promised == 0 {
			continue
		}
		inStore(t, dir, func(store *embedded.Store, _ *pipeline.Pipeline) {
			request := backup.Request{Root: h.docs.Root, Actor: "test", Reason: "test", Remains: operate.Remains{AcceptLostRevocations: true}}
			into := t.TempDir()
			if kept := must(backup.Restore(t.Context(), store, into, request))(t).KeptSize; kept < promised {
				t.Fatalf("the backup has %d leaves, and had %d", kept, promised)
			}
			h.ok(os.RemoveAll(into))
		})
	}
	h.finish()
}

// killedWhileRestoring holds that gates see the whole restored store or none of it, and that a repeat mends a kill.
func killedWhileRestoring(t *testing.T) {
	h, k, files := newHost(t, t.TempDir()), &killer{T: t, reach: 300 * time.Millisecond}, t.TempDir()
	saved, floor, key, dir := filepath.Join(files, "saved"), filepath.Join(files, "floor.json"), filepath.Join(files, "root.key"), filepath.Join(files, "store")
	h.open()
	must(backup.Take(t.Context(), h.store, saved))(t)
	h.submit(h.docs.Revocation([]string{h.docs.Binding().ContractSHA256}, nil))
	seen := lastAdmission(t, h.store.Objects, h.docs.Deployment)
	h.ok(os.WriteFile(key, must(h.docs.Root.Marshal())(t), 0o600))
	h.ok(os.WriteFile(floor, must(document.Canonical(map[string]any{
		"agent_id": seen.AgentID, "environment": seen.Environment, "seq": seen.Seq, "admission_sha256": seen.Digest(),
		"admission": string(must(h.store.Objects.Get(t.Context(), trust.AdmissionKey(seen.Deployment, seen.Seq)))(t)),
	}))(t), 0o600))

	for finished := false; k.dead < *kills || !finished; {
		succeeded := k.run("--state", dir, "restore", saved, floor, "--key", key, "--reason", "test")
		_, err := os.Stat(filepath.Join(dir, "rollcall.json"))
		if finished = err == nil; finished {
			inStore(t, dir, func(_ *embedded.Store, p *pipeline.Pipeline) { newHistory().judgeRestored(t, p, seen) })
			h.ok(os.RemoveAll(dir))
			continue
		}
		head, err := os.ReadFile(filepath.Join(dir, "objects", trust.HeadKey(seen.Deployment)))
		if succeeded || !errors.Is(err, fs.ErrNotExist) && must(document.ParsePayload[trust.Head](head))(t).Seq <= seen.Seq {
			t.Fatalf("the restore is unfinished, and yet it succeeded (%t) or gates can read the head %s", succeeded, head)
		}
	}
}
