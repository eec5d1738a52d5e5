package notify_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port/memory"
)

var drift = &notify.Notification{
	SchemaVersion: notify.Schema, ID: "n1", Type: notify.Drift, Status: "FAIL", Reason: "why", Detail: "One gate.",
	Deployment: document.Deployment{AgentID: "a", Environment: "b"}, Gates: []string{"<!channel>"},
}

func post(t *testing.T, handler http.HandlerFunc) (*notify.Endpoint, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	hook, endpoint := notify.Webhook{Secrets: memory.New(time.Now).Secrets}, notify.NewEndpoint(server.URL+"/secret-path")
	if err := hook.Set(t.Context(), endpoint); err != nil {
		t.Fatal(err)
	}
	return endpoint, hook.Notify(t.Context(), drift)
}

func TestAWebhookIsSignedAndMentionsNobody(t *testing.T) {
	var header http.Header
	var body []byte
	endpoint, err := post(t, func(_ http.ResponseWriter, r *http.Request) {
		header = r.Header
		body, _ = io.ReadAll(r.Body)
	})
	if err != nil {
		t.Fatal(err)
	}
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(endpoint.Secret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("n1." + header.Get("webhook-timestamp") + "." + string(body)))
	if want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)); header.Get("webhook-signature") != want || header.Get("webhook-id") != "n1" {
		t.Errorf("the headers are %v, want the signature %s", header, want)
	}
	var slack struct{ Text string }
	want := `rollcall: drift: "a" in "b" is FAIL (why). One gate.` + "\n" + `Gates: "&lt;!channel&gt;"`
	if err := json.Unmarshal(body, &slack); err != nil || slack.Text != want {
		t.Errorf("the text is %q, %v", slack.Text, err)
	}
}

func TestARedirectIsAFailureThatKeepsTheURLSecret(t *testing.T) {
	calls := 0
	_, err := post(t, func(w http.ResponseWriter, r *http.Request) {
		calls++
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	if calls != 1 || err == nil || err.Error() != "the webhook answered HTTP 307" {
		t.Errorf("%d calls, %v", calls, err)
	}
}

func TestAWebhookIsNeverSentInTheClear(t *testing.T) {
	for target, ok := range map[string]bool{"https://hooks.example/x": true, "http://[::1]:1/x": true, "http://hooks.example/x": false, "hooks.example": false} {
		if err := notify.NewEndpoint(target).Check(); (err == nil) != ok {
			t.Errorf("%s: %v", target, err)
		}
	}
}

func TestAReceiversAnswerSaysHowToGoOn(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		wait       time.Duration
		aside      bool
	}{
		{429, "7", 7 * time.Second, false},
		{429, "", time.Second, false},
		{429, "99999999", time.Hour, false},
		{503, "Wed, 21 Oct 2099 07:28:00 GMT", time.Hour, false},
		{503, "", 0, false},
		{404, "7", 0, false},
		{400, "", 0, true},
	} {
		_, err := post(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		var wait time.Duration
		if busy, ok := errors.AsType[*notify.BusyError](err); ok {
			wait = busy.Wait
		}
		if err == nil || wait != c.wait || errors.Is(err, notify.ErrNotTaken) != c.aside {
			t.Errorf("%+v: got %v, and a pause of %s", c, err, wait)
		}
	}
}

func TestASlowReceiverHoldsUpNoOtherNotification(t *testing.T) {
	ctx, expire := context.WithCancelCause(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		expire(context.DeadlineExceeded)
		<-r.Context().Done()
	}))
	defer server.Close()
	hook := notify.Webhook{Secrets: memory.New(time.Now).Secrets}
	if err := errors.Join(hook.Set(ctx, notify.NewEndpoint(server.URL)), hook.Notify(ctx, drift)); !errors.Is(err, notify.ErrNotTaken) {
		t.Errorf("got %v", err)
	}
}
