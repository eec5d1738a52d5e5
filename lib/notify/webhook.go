package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// A webhook's URL is often a credential itself, so it is kept as a secret and
// appears in no error.
const webhookSecret = "webhook"

// Endpoint is where webhooks go, and the key that signs them. An empty URL is nowhere.
type Endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret"` // "whsec_" and the key in base64
}

const secretPrefix = "whsec_"

// NewEndpoint makes a signing key for a URL.
func NewEndpoint(target string) *Endpoint {
	var key [32]byte
	rand.Read(key[:])
	return &Endpoint{URL: target, Secret: secretPrefix + document.Base64.Encode(key[:])}
}

// Check refuses a URL that would send a notification in the clear.
func (e *Endpoint) Check() error {
	if e.URL == "" {
		return nil
	}
	u, err := url.Parse(e.URL)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && (u.Scheme != "http" || !net.ParseIP(u.Hostname()).IsLoopback()) {
		return errors.New("a webhook's URL must start with https://, or with http:// and a loopback address")
	}
	_, err = e.key()
	return err
}

func (e *Endpoint) key() ([]byte, error) {
	key, err := document.Base64.Decode([]byte(strings.TrimPrefix(e.Secret, secretPrefix)))
	if err != nil || len(key) < 24 {
		return nil, errors.New("a webhook's secret must be whsec_ and at least 24 bytes in base64")
	}
	return key, nil
}

// Webhook posts a body that Slack accepts, signed as Standard Webhooks defines.
type Webhook struct {
	Secrets port.Secrets
}

// Name implements Sink.
func (Webhook) Name() string { return "webhook" }

// Set stores the endpoint. Running services use it from their next notification.
func (w Webhook) Set(ctx context.Context, e *Endpoint) error {
	data, err := document.Canonical(e)
	if err = document.First(e.Check(), err); err != nil {
		return err
	}
	return w.Secrets.Put(ctx, webhookSecret, data)
}

// Endpoint returns the stored endpoint, or nil if there is none.
func (w Webhook) Endpoint(ctx context.Context) (*Endpoint, error) {
	data, err := w.Secrets.Get(ctx, webhookSecret)
	if errors.Is(err, port.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the webhook: %w", err)
	}
	e, err := document.Parse[Endpoint](data)
	if err != nil {
		return nil, errors.New("the stored webhook is damaged; set it again")
	}
	if e.URL == "" {
		return nil, nil
	}
	return e, nil
}

// Notify implements Sink. With no endpoint there is nothing to do.
func (w Webhook) Notify(ctx context.Context, n *Notification) error {
	e, err := w.Endpoint(ctx)
	if err != nil || e == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) }})
	request, err := e.request(ctx, n)
	if err != nil {
		return err
	}
	// Unlike a Client, a Transport follows no redirect and puts no URL in its errors.
	response, err := http.DefaultTransport.RoundTrip(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && sent.Load():
		return fmt.Errorf("the webhook gave no answer in time, so %w", ErrNotTaken)
	case err != nil:
		return fmt.Errorf("posting the webhook: %w", err)
	}
	defer response.Body.Close()
	return judge(response)
}

// Patience is how long a receiver has to answer.
const Patience = 15 * time.Second

func judge(response *http.Response) error {
	err := fmt.Errorf("the webhook answered HTTP %d", response.StatusCode)
	wait, asked := retryAfter(response.Header.Get("Retry-After"))
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusTooManyRequests || asked && status == http.StatusServiceUnavailable:
		return &BusyError{err, wait}
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w, so %w", err, ErrNotTaken)
	default:
		return err
	}
}

// retryAfter reads seconds or a date. It keeps the pause between a second and an
// hour, so that a receiver can neither be hammered nor silence alerts for days.
func retryAfter(header string) (wait time.Duration, asked bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait, asked = time.Duration(seconds)*time.Second, true
	} else if at, err := http.ParseTime(header); err == nil {
		wait, asked = time.Until(at), true
	}
	return min(max(wait, time.Second), time.Hour), asked
}

// Slack reads these as mentions and links.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (e *Endpoint) request(ctx context.Context, n *Notification) (*http.Request, error) {
	body, err := document.Canonical(map[string]any{"text": slackText.Replace(n.Text()), "mrkdwn": false, "notification": n})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the webhook's URL is unusable")
	}
	if password, ok := request.URL.User.Password(); ok {
		request.SetBasicAuth(request.URL.User.Username(), password)
	}
	key, _ := e.key() // Parse has checked it
	sent := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", n.ID, sent, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", n.ID)
	request.Header.Set("Webhook-Timestamp", sent)
	request.Header.Set("Webhook-Signature", "v1,"+document.Base64.Encode(mac.Sum(nil)))
	return request, nil
}
