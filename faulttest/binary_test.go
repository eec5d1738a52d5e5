//go:build unix

package faulttest

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
)

var (
	binary    = flag.String("binary", "", "a rollcall program to use, and not build")
	kills     = flag.Int("kills", 6, "how many commands to kill")
	smallDisk = flag.String("small-disk", "", "a file system of at most 64 MiB to fill, in place of a limit on file size")
)

// host runs the real program on a state folder, against a collector on loopback.
type host struct {
	*folder
	version     int64
	onChallenge atomic.Pointer[func()]
}

func newHost(t *testing.T, dir string) *host {
	h := &host{folder: newFolder(t, dir), version: 1}
	h.deploy(challengetest.Serve(t, &h.docs.Readback, func(w http.ResponseWriter, r *http.Request) {
		if then := h.onChallenge.Swap(nil); then != nil {
			(*then)()
		}
		reply, _ := h.collect(r.FormValue("release_id"), r.FormValue("nonce")) // the run says so if it is empty
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply.Body) // the run may be dead
	}))
	h.ok(h.store.Close()) // so that each command recovers the database alone
	return h
}

// next returns a command's arguments: two runs, then a release.
func (h *host) next(round int) []string {
	args := []string{*binary, "--state", h.dir, "--json"}
	if round%3 < 2 {
		return append(args, "verify", h.docs.AgentID, "--env", h.docs.Environment)
	}
	docs, dir := *h.docs, h.TempDir()
	h.version++
	docs.Profile.ReleaseID, args = fmt.Sprint("release-", h.version), append(args, "submit")
	for name, e := range map[string]*document.Envelope{"profile": docs.SignedProfile(), "manifest": docs.Manifest(h.version)} {
		h.ok(os.WriteFile(filepath.Join(dir, name), e.Bytes(), 0o600))
		args = append(args, filepath.Join(dir, name))
	}
	return args
}

// run notes what a command promised and the checkpoint that it left. It returns
// its exit status, which is -1 after a kill.
func (h *host) run(args []string, started func(*os.Process)) int {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(h.Context(), args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, &stderr, []string{"AWS_EC2_METADATA_DISABLED=true"}
	h.ok(cmd.Start())
	started(cmd.Process)
	_ = cmd.Wait() // its status says how it ended
	status := cmd.ProcessState.ExitCode()
	if status > 0 && status != 4 {
		h.Fatalf("%v: exit %d\n%s%s", args, status, &stdout, &stderr)
	}
	var said struct {
		pipeline.Result
		Outcomes []pipeline.Outcome `json:"outcomes"`
	}
	if json.Unmarshal(stdout.Bytes(), &said) == nil && said.Status != "" {
		h.results = append(h.results, &said.Result)
	}
	if h.outcomes = append(h.outcomes, said.Outcomes...); status == 0 && said.Status != readback.Pass && len(said.Outcomes) == 0 {
		h.Fatalf("%v: exit 0 with %s", args, &stdout)
	}
	text, _, _ := bytes.Cut(must(h.store.Objects.Get(h.Context(), "ledger/checkpoint"))(h), []byte("\n\n"))
	h.signed[sha256.Sum256(append(text, '\n'))] = true
	return status
}

func unharmed(*os.Process) {}

// finish holds that the next run passes with no repair, and judges the whole history.
func (h *host) finish() {
	if h.run(h.next(0), unharmed) != 0 {
		h.Errorf("the next run gave %+v", h.results[len(h.results)-1])
	}
	h.open()
	h.judge(h, h.reader, h.docs).report(h)
	reasons := map[string]int{}
	for _, leaf := range h.leaves() {
		reasons[leaf.Kind+" "+leaf.Reason]++
	}
	h.Logf("the ledger has %v", reasons)
}

func TestTheProgram(t *testing.T) {
	t.Parallel()
	if *binary == "" {
		*binary = filepath.Join(t.TempDir(), "rollcall")
		if out, err := exec.Command("go", "build", "-o", *binary, "../cmd/rollcall").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	t.Run("killed", killed)
	t.Run("suspended", suspended)
	t.Run("locked out", lockedOut)
	t.Run("killed while pruning", killedWhilePruning)
	t.Run("killed while backing up", killedWhileBackingUp)
	t.Run("killed while restoring", killedWhileRestoring)
	t.Run("disk full", diskFull)
	t.Run("past limits", pastLimits)
	t.Run("sizes of profile", largeProfile)
	t.Run("sizes of fleet", manyDeployments)
}

// killed counts only the commands that die before their end. Half of the runs are
// timed from their challenge, so that many deaths fall after a nonce is reserved.
func killed(t *testing.T) {
	h := newHost(t, t.TempDir())
	reach := [3]time.Duration{200 * time.Millisecond, 50 * time.Millisecond, 200 * time.Millisecond}
	round := 0
	for dead := 0; dead < *kills; round++ {
		var timers sync.WaitGroup
		kind, process := round%3, make(chan *os.Process, 1)
		delay := rand.N(reach[kind])
		kill := func() { timers.Go(func() { time.Sleep(delay); _ = (<-process).Kill() }) }
		if h.onChallenge.Store(nil); kind == 1 {
			h.onChallenge.Store(&kill)
		} else {
			kill()
		}
		// The reach follows the machine's speed, so that it spans a whole command.
		switch status := h.run(h.next(round), func(p *os.Process) { process <- p }); status {
		case -1:
			dead, reach[kind] = dead+1, reach[kind]*21/20
		case 0:
			reach[kind] = reach[kind]*2/3 + 1
		default:
			t.Fatalf("round %d: exit %d, after only kills", round, status)
		}
		timers.Wait()
	}
	t.Logf("%d of %d commands were killed", *kills, round)
	h.finish()
}

// diskFull gives commands more and more room, until all kinds succeed.
func diskFull(t *testing.T) {
	dir, step := t.TempDir(), 48<<10
	if *thorough {
		step = 4 << 10
	}
	if *smallDisk != "" {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(*smallDisk, &disk); err != nil || float64(disk.Blocks)*float64(disk.Bsize) > 64<<20 {
			t.Fatalf("%s is not a file system of at most 64 MiB (%v)", *smallDisk, err)
		}
		dir = filepath.Join(*smallDisk, "state")
	}
	h, failed, round := newHost(t, dir), 0, 0
	for succeeded := 0; succeeded < 3; round++ {
		if round == 1000 {
			t.Fatal("no amount of room is enough")
		}
		if succeeded++; h.runWithin(round/3*step, h.next(round)) != 0 {
			failed, succeeded = failed+1, 0
		}
	}
	if t.Logf("%d of %d commands ran out of room", failed, round); failed < 3 {
		t.Error("too few did")
	}
	h.finish()
}

func (h *host) runWithin(room int, args []string) int {
	if *smallDisk == "" {
		return h.run(append([]string{"/bin/sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, room/512), "sh"}, args...), unharmed)
	}
	filler := must(os.Create(filepath.Join(*smallDisk, "filler")))(h)
	defer os.Remove(filler.Name())
	defer filler.Close()
	size, _ := io.Copy(filler, bytes.NewReader(make([]byte, 64<<20))) // it ends when the disk is full
	h.ok(filler.Truncate(max(0, size-int64(room))))
	return h.run(args, unharmed)
}
