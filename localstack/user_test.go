//go:build stack

package localstack

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/localstack/server"
)

// listeners prints a process and each of its descendants, with the addresses that each has bound.
const listeners = `
import psutil, sys
top = psutil.Process(int(sys.argv[1]))
for p in [top, *top.children(recursive=True)]:
    print(p.pid, *{c.laddr.ip for c in p.net_connections("inet") if c.laddr})`

// living prints those of the processes that have not ended.
const living = `
import psutil, sys
print(*[p.pid for p in psutil.process_iter(["status"]) if str(p.pid) in sys.argv and p.info["status"] != "zombie"], end="")`

// TestUsersStack runs what make localstack and make localstack-down do, in a folder that is not the user's own.
func TestUsersStack(t *testing.T) {
	t.Parallel()
	build(t)
	dir, program := filepath.Join(t.TempDir(), "it's mine"), filepath.Join(t.TempDir(), "localstack")
	run(t, exec.Command("go", "build", "-buildvcs=false", "-o", program, "./cmd"))
	command := func(args ...string) *exec.Cmd {
		return exec.Command(program, append([]string{"-dir", dir}, args...)...)
	}
	python := func(args ...string) string {
		return run(t, exec.Command(server.Python(must(server.Checkout())(t)), append([]string{"-I", "-c"}, args...)...))
	}

	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	if said, err := command("-port", port, "up").CombinedOutput(); err == nil || !strings.Contains(string(said), "choose another LOCALSTACK_PORT") {
		t.Errorf("on a port that is taken: %v, %s", err, said)
	}

	t.Cleanup(func() { run(t, command("down")) })
	run(t, command("up"))
	shell := exec.Command("sh", "-ec", `. "$1/env"; rollcall doctor; rollcall init --root-key "$1/root.pub"; test -s "$1/root.key"`, "sh", dir)
	shell.Env = append(os.Environ(), "AWS_PROFILE=the-users-own", "AWS_ENDPOINT_URL=http://"+taken.Addr().String(), "AWS_EC2_METADATA_DISABLED=true")
	run(t, shell)

	local, pid, err := server.Find(filepath.Join(dir, "run"))
	check(t, err)
	var pids, addresses []string
	for line := range strings.Lines(python(listeners, fmt.Sprint(pid))) {
		fields := strings.Fields(line)
		pids, addresses = append(pids, fields[0]), append(addresses, fields[1:]...)
	}
	if len(pids) < 2 || len(addresses) == 0 || strings.ReplaceAll(strings.Join(addresses, ""), "127.0.0.1", "") != "" {
		t.Errorf("the processes %s have bound %s; want LocalStack and its functions, on loopback alone", pids, addresses)
	}
	local.WantIsolated(t)
	if len(must(os.ReadDir(filepath.Join(local.Dir, "s3")))(t)) == 0 {
		t.Error("the buckets are not in LocalStack's own folder")
	}

	run(t, command("down"))
	equal(t, "processes left", python(append([]string{living}, pids...)...), "")
}
