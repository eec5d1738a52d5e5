package browser

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// tab is a page of a new browser, which notes each complaint and each request elsewhere.
type tab struct {
	t    *testing.T
	ctx  context.Context
	site string

	mu     sync.Mutex
	faults []string
}

func findChromium(t *testing.T) string {
	// Chrome comes first. Ubuntu 24.04 lets it have a sandbox, and denies one to the Chromium on GitHub's runners.
	names := []string{"google-chrome", "chromium", "chromium-browser", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
	if chosen := os.Getenv("CHROMIUM"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("This test needs a browser, and found none of %q. Install Chromium (on Debian: sudo apt-get install chromium), "+
		"or set CHROMIUM to the path of Chromium or Chrome.", names)
	return ""
}

func newTab(t *testing.T, site string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start as root otherwise
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &tab{t: t, ctx: ctx, site: site}
	b.must(chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *cdplog.EventEntryAdded:
			if e.Entry.Source != "network" { // a status is checked where it is asked for
				b.faults = append(b.faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, site) {
				b.faults = append(b.faults, "a request for "+e.Request.URL)
			}
		}
	}))
	return b
}

func (b *tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) takeFaults() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults := b.faults
	b.faults = nil
	return faults
}

func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	return trusttest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)))(b.t)
}

func (b *tab) emulate(width, height int64, scheme string) {
	b.must(chromedp.Do(b.ctx, chromedp.EmulateViewport(width, height)))
	trusttest.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))(b.t)
}

func (b *tab) load(status int64, action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if reply := trusttest.Must(chromedp.RunResponse(b.ctx, action))(b.t); reply.Status != status {
		b.t.Fatalf("%s gave %d, want %d", reply.URL, reply.Status, status)
	}
}

func (b *tab) open(path string, status int64) {
	b.t.Helper()
	b.load(status, chromedp.Navigate(b.site+path))
}

func (b *tab) press(keys string) { b.must(chromedp.Do(b.ctx, chromedp.KeyEvent(keys))) }

// tabTo presses Tab until the focus is on a control with that label, and can be seen there.
func (b *tab) tabTo(label string) {
	b.t.Helper()
	for range 60 {
		b.press(kb.Tab)
		focus := eval[[]string](b, `(e => [(e.ariaLabel || e.labels?.[0]?.firstChild.textContent || e.innerText).trim(),
			getComputedStyle(e).outlineStyle])(document.activeElement)`)
		if focus[0] == label {
			if focus[1] == "none" {
				b.t.Errorf("the focus on %q cannot be seen", label)
			}
			return
		}
	}
	b.t.Fatalf("the Tab key never reached %q in:\n%s", label, b.text())
}

func (b *tab) follow(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.load(200, chromedp.KeyEvent(kb.Enter))
}

func (b *tab) text() string { return eval[string](b, `document.querySelector("main").innerText`) }

func (b *tab) shows(parts ...string) {
	b.t.Helper()
	if text := b.text(); slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		b.t.Fatalf("want each of %q in:\n%s", parts, text)
	}
}
