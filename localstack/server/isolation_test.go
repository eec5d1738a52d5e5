//go:build stack

package server

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// The script replaces each real call with one that only notes its arguments, so nothing is sent anywhere.
const isolationScript = `
import socket, sys
sys.path.insert(0, sys.argv[1])
import isolation

made = []
for name in ("bind", "connect", "connect_ex", "sendto"):
    setattr(socket.socket, name, lambda _, *args: made.append(args[-1][0]))
for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
    setattr(socket, name, lambda host, *_: made.append(host))
isolation.install()

s = socket.socket()
calls = [lambda host, f=f: f((host, 1)) for f in (s.bind, s.connect, s.connect_ex, lambda to: s.sendto(b"", to))]
calls += [lambda host: socket.getaddrinfo(host, 1), socket.gethostbyname, socket.gethostbyname_ex, socket.gethostbyaddr]
for call in calls:
    for host in ("", "0.0.0.0", "::", "192.0.2.1", "example.test", "localhost.example.test", None):
        try:
            call(host)
        except PermissionError:
            pass
    for host in ("127.0.0.1", "localhost", "s3.localhost"):
        call(host)
try:
    s.connect("some.sock")
except PermissionError:
    pass
assert made == ["127.0.0.1"] * 3 * len(calls), made
`

func TestOnlyLoopbackIsReached(t *testing.T) {
	Make(t, "localstack-python")
	checkout, err := Checkout()
	if err == nil {
		err = run(exec.Command(Python(checkout), "-I", "-c", isolationScript, filepath.Join(checkout, "localstack", "plugins")))
	}
	if err != nil {
		t.Fatal(err)
	}
}
