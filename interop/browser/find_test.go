package browser

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// GitHub's runners have both, and only Chrome can start its sandbox there.
func TestChromeIsPreferredToChromium(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		trusttest.Must(0, os.Symlink(trusttest.Must(os.Executable())(t), filepath.Join(dir, name)))(t)
	}
	t.Setenv("PATH", dir)
	t.Setenv("CHROMIUM", "")
	if got := filepath.Base(findChromium(t)); got != "google-chrome" {
		t.Errorf("chose %s", got)
	}
}
