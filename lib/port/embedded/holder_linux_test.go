package embedded

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

func TestAStoppedHolderIsNamed(t *testing.T) {
	s, dir := newStore(t)
	holder := start(t, "hold", dir)
	if stopped := s.StoppedHolders(); len(stopped) > 0 {
		t.Errorf("a running process is reported: %v", stopped)
	}
	must(t, holder.Process.Signal(syscall.SIGSTOP))
	must(t, errorOf(syscall.Wait4(holder.Process.Pid, nil, syscall.WUNTRACED, nil)))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.OnWait(func(*port.BlockedError) { cancel() })
	err := s.Replay.Claim(ctx, "waiter", randomIDs(1), time.Now())
	blocked, ok := errors.AsType[*port.BlockedError](err)
	if !ok || blocked.Lock != databaseFile || blocked.PID != holder.Process.Pid || !blocked.Stopped || blocked.Program == "" {
		t.Fatalf("got %v, want process %d", err, holder.Process.Pid)
	}
	if stopped := s.StoppedHolders(); len(stopped) != 2 || stopped[0].PID != blocked.PID || stopped[1].PID != blocked.PID {
		t.Errorf("the stopped holders are %v, want one process with two locks", stopped)
	}
	must(t, s.Objects.Update(t.Context(), "a", replaceWith("overtook")))

	must(t, holder.Process.Kill())
	wantFailure(t, "", holder.Wait())
	must(t, s.Replay.Claim(t.Context(), "waiter", randomIDs(1), time.Now()))
}
