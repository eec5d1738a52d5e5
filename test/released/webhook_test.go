package released_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite" // the driver for rollcall.db
)

// serve old|new starts old-serve or new-serve.
func startServe(ts *testscript.TestScript, _ bool, args []string) {
	start(ts, args[0]+"-serve", args[0], "serve")
}

// receiver is the webhook's other end.
type receiver struct {
	mu      sync.Mutex
	down    bool
	offered []json.RawMessage // the notifications since it last went up or down
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var body struct{ Notification json.RawMessage }
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offered = append(r.offered, body.Notification); r.down {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// receiver up|down has the receiver take or refuse what comes, and forget what came.
func setReceiver(ts *testscript.TestScript, _ bool, args []string) {
	r := siteOf(ts).receiver
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down, r.offered = args[0] == "down", nil
}

// notified JSON|FILE waits until the receiver has been offered a notification with
// those members, and prints it.
func notified(ts *testscript.TestScript, _ bool, args []string) {
	r, want := siteOf(ts).receiver, wanted(ts, args[0])[0]
	poll(ts, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, offered := range r.offered {
			if lacks(values(ts, string(offered))[0], want, "") == nil {
				fmt.Fprintf(ts.Stdout(), "%s\n", offered)
				return nil
			}
		}
		return fmt.Errorf("the receiver has been offered only %s", r.offered)
	})
}

// end-leases stands in for a wait of two minutes, which is how long the released
// serve keeps others from a notification that it has tried to send. It moves those
// times into the past. It knows only the released rows, so it must come before new runs.
func endLeases(ts *testscript.TestScript, _ bool, _ []string) {
	db, err := sql.Open("sqlite", ts.MkAbs(".rollcall/rollcall.db"))
	ts.Check(err)
	defer db.Close()
	const where = ` WHERE part = 'watches' AND sort = ?`
	var row []byte
	ts.Check(db.QueryRow(`SELECT value FROM rows`+where, deployment.ID()).Scan(&row))
	lease := regexp.MustCompile(`"leased":"[^"]+"`)
	if !lease.Match(row) {
		ts.Fatalf("no notification is waiting: %s", row)
	}
	_, err = db.Exec(`UPDATE rows SET value = ?`+where, lease.ReplaceAll(row, []byte(`"leased":"2020-01-01T00:00:00Z"`)), deployment.ID())
	ts.Check(err)
}
