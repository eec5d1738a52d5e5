package throttle_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/throttle"
)

// On a simulated clock: 1,000 requests come together, and one more when they have gone.
func TestPastEitherBoundARequestIsRefused(t *testing.T) {
	for takes, served := range map[time.Duration]int{0: 10 + 5*10, 2 * time.Second: 3 * 4} {
		synctest.Test(t, func(t *testing.T) {
			handler := throttle.New(10, 4).Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(takes) }))
			ask := func() *httptest.ResponseRecorder {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
				return w
			}
			answers := make([]*httptest.ResponseRecorder, 1000)
			var requests sync.WaitGroup
			for i := range answers {
				requests.Go(func() { answers[i] = ask() })
			}
			requests.Wait()
			got := 0
			for _, w := range answers {
				if w.Code == http.StatusOK {
					got++
				} else {
					documenttest.WantEqual(t, "the refusal", []any{w.Code, w.Header().Get("Retry-After")}, []any{429, "1"})
					documenttest.WantText(t, w.Body.String(), "the limit is 10 a second, and 4 at once")
				}
			}
			if got != served && got != served-1 { // the last one's turn comes just as its patience ends
				t.Errorf("served %d that take %s each, want %d", got, takes, served)
			}
			documenttest.WantEqual(t, "afterwards", ask().Code, http.StatusOK)
		})
	}
}
