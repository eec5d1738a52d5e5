package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestServeVerifiesWhatAnotherProcessSubmitsAndAnnouncesIt(t *testing.T) {
	t.Chdir(t.TempDir())
	rollcall := func(ctx context.Context, stderr io.Writer, args ...string) int {
		a := newApp(ctx, io.Discard, stderr)
		return a.finish(a.run(args))
	}
	must := func(steps ...[]string) {
		for _, args := range steps {
			if status := rollcall(t.Context(), t.Output(), args...); status != 0 {
				t.Fatalf("%v exited %d", args, status)
			}
		}
	}
	told := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		if !strings.HasPrefix(body.Text, "rollcall: checkpoint.") { // which comes at whichever tick first finds a leaf
			told <- body.Text
		}
	}))
	defer hook.Close()
	save(t, "url", hook.URL+"\r\n")
	must(row("keygen", "root"), row("keygen", "gate"), row("init", "--root-key", "root.pub"),
		row("scaffold", "agent", "--env", "live", "--dir", "d", "--gate", "g=gate.pub", "--collector", "https://127.0.0.1:1"),
		row("webhook", "set", "--url-file", "url"), row("webhook", "test"))
	if text := <-told; !strings.HasPrefix(text, "rollcall: test.") {
		t.Errorf("told %q", text)
	}
	if status := rollcall(t.Context(), io.Discard, "serve", "--listen", ":0"); status != exitUsage {
		t.Errorf("an exposed address exited %d", status)
	}

	ctx, stop := context.WithCancel(t.Context())
	logs, stderr := io.Pipe()
	exited := make(chan int)
	go func() { exited <- rollcall(ctx, stderr, "serve", "--listen", "127.0.0.1:0") }()
	var started struct{ URL string }
	for lines := bufio.NewScanner(logs); started.URL == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), &started)
	}
	go io.Copy(io.Discard, logs) //nolint:errcheck // it ends with the pipe

	save(t, "d/policy.yaml", strings.Replace(load(t, "d/policy.yaml"), "settle_seconds: 120", "settle_seconds: 0", 1))
	must((&scaffoldCmd{deploymentArgs: deploymentArgs{"agent", "live"}, Dir: "d"}).steps("root.key")...)
	if text := <-told; !strings.HasPrefix(text, `rollcall: drift: "agent" in "live" is ERROR (collector_unreachable)`) {
		t.Errorf("told %q", text)
	}
	for path, want := range map[string]string{
		"/": "needs attention", "/v1/deployments": `"status":"ERROR"`,
		"/healthz": "ok", "/metrics": `rollcall_deployment_status{agent_id="agent",environment="live",status="ERROR"} 1`,
	} {
		reply, err := http.Get(started.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), want) {
			t.Errorf("%s is %s", path, body)
		}
		reply.Body.Close()
	}
	stop()
	if status := <-exited; status != 0 || len(told) > 0 {
		t.Errorf("exited %d, with %d more notifications", status, len(told))
	}
	stderr.Close()
	must(row("audit"))
}
