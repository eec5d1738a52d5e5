//go:build unix

package faulttest

import (
	"bufio"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var hanging = flag.Int("hanging", 600, "how many deployments of BenchmarkHangingCollectors get no reply")

// suspended presses Ctrl-Z again and again during each command, and writes to the
// database while the command is stopped.
func suspended(t *testing.T) {
	h, stops := newHost(t, t.TempDir()), 0
	h.open()
	for round := 0; stops < 100; round++ {
		args := h.next(round)
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Env, cmd.SysProcAttr = []string{"AWS_EC2_METADATA_DISABLED=true"}, &syscall.SysProcAttr{Setpgid: true} // as a shell starts a job
		h.ok(cmd.Start())
		status := suspend(t, cmd.Process)
		for ; !status.Exited() && !status.Signaled(); status = suspend(t, cmd.Process) {
			stops++
			h.ok(h.store.Rows.Put(t.Context(), port.Row{RowKey: port.RowKey{Partition: "test", Sort: "row"}}))
			h.ok(cmd.Process.Signal(syscall.SIGCONT))
			time.Sleep(2 * time.Millisecond)
		}
		documenttest.WantEqual(t, "the exit status", status.ExitStatus(), 0)
		h.ok(cmd.Process.Release())
	}
}

// suspend returns once the process has stopped or ended.
func suspend(t *testing.T, process *os.Process) (status syscall.WaitStatus) {
	for {
		_ = syscall.Kill(process.Pid, syscall.SIGTSTP) // it may have ended
		if must(syscall.Wait4(process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil))(t) != 0 {
			return status
		}
		time.Sleep(time.Millisecond)
	}
}

// lockedOut holds the database's lock in this process, which to the program is another.
func lockedOut(t *testing.T) {
	h := newHost(t, t.TempDir())
	db := must(sql.Open("sqlite", filepath.Join(h.dir, "rollcall.db")))(t)
	defer db.Close()
	conn := must(db.Conn(t.Context()))(t)
	defer conn.Close()
	must(conn.ExecContext(t.Context(), "BEGIN IMMEDIATE"))(t)

	doctor := exec.CommandContext(t.Context(), *binary, "--state", h.dir, "doctor")
	said, _ := doctor.CombinedOutput() // its status is checked below
	documenttest.WantEqual(t, "the exit status", doctor.ProcessState.ExitCode(), 1)
	documenttest.WantText(t, string(said), fmt.Sprint("waiting: rollcall.db is locked by process ", os.Getpid()), fmt.Sprint("kill -CONT ", os.Getpid()))
	for _, harmful := range []string{"restore", "recover", "put back"} {
		if strings.Contains(string(said), harmful) {
			t.Errorf("doctor says %q:\n%s", harmful, said)
		}
	}
}

// BenchmarkHangingCollectors times how long after its submit a healthy deployment's
// collector is asked, while the other deployments' collectors take requests and never answer.
func BenchmarkHangingCollectors(b *testing.B) {
	if *binary == "" {
		b.Fatal("name a rollcall program with -binary")
	}
	f := newFolder(b, b.TempDir())
	agent := func(name string) *trusttest.World {
		docs := *f.docs
		docs.AgentID, docs.Profile.AgentID, docs.Now = name, name, time.Now()
		return &docs
	}
	var waiting atomic.Int64
	asked := make(chan time.Time, 1000)
	credentials := challengetest.Serve(b, &f.docs.Readback, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("agent_id") != "healthy" {
			waiting.Add(1)
			<-r.Context().Done()
			waiting.Add(-1)
			return
		}
		asked <- time.Now()
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, readback.ReplyBody{Tokens: agent("healthy").Tokens(r.FormValue("nonce"))}) // the run says so
	})
	f.docs.Readback.ConnectTimeout, f.docs.Readback.ReadTimeout = 5, 30 // as in a scaffold
	deploy := func(ctx context.Context, docs *trusttest.World, interval trust.Seconds) error {
		policy := docs.Policy(1, func(p *trust.Policy) { p.Schedule.Interval = &interval })
		err := f.reader.SetCredentials(ctx, docs.Deployment, credentials)
		if err == nil {
			_, err = f.reader.Submit(ctx, files([]*document.Envelope{policy, docs.Inventory(1), docs.SignedProfile(), docs.Manifest(1)}), "test")
		}
		return err
	}
	f.ok(deploy(b.Context(), agent("healthy"), 90*24*3600)) // so that only a submit starts its runs
	f.ok(fanout.Each(b.Context(), *hanging, func(ctx context.Context, i int) error { return deploy(ctx, agent(fmt.Sprint("agent-", i)), 300) }))

	serve, _ := startServe(f)
	<-asked
	for start := time.Now(); waiting.Load() < int64(*hanging) && time.Since(start) < 15*time.Second; {
		time.Sleep(100 * time.Millisecond)
	}
	var total, worst time.Duration
	var most int64
	for version := int64(2); b.Loop(); version++ {
		most = max(most, waiting.Load())
		f.submit(agent("healthy").Inventory(version))
		submitted := time.Now()
		delay := (<-asked).Sub(submitted)
		b.Logf("%s with %d waiting", delay.Round(time.Millisecond), waiting.Load())
		total, worst = total+delay, max(worst, delay)
		time.Sleep(1300 * time.Millisecond) // so that submits fall at different points of the tick
	}
	f.ok(document.First(serve.Process.Signal(syscall.SIGTERM), serve.Wait()))
	usage, _ := serve.ProcessState.SysUsage().(*syscall.Rusage)
	b.ReportMetric(total.Seconds()/float64(b.N), "mean-s")
	b.ReportMetric(worst.Seconds(), "worst-s")
	b.ReportMetric(float64(most), "most-waiting")
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB") // Linux counts it in KiB
}

// startServe runs the program's serve on a folder, and returns once it listens.
func startServe(f *folder) (serve *exec.Cmd, url string) {
	serve = exec.CommandContext(f.Context(), *binary, "--state", f.dir, "serve", "--listen", "127.0.0.1:0")
	serve.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	log := bufio.NewReader(must(serve.StderrPipe())(f))
	f.ok(serve.Start())
	var serving struct {
		URL string `json:"url"`
	}
	for serving.URL == "" {
		f.ok(json.Unmarshal(must(log.ReadBytes('\n'))(f), &serving))
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return serve, serving.URL
}
