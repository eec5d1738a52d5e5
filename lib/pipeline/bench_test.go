package pipeline_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// BenchmarkVerify times a whole run on the embedded store, less the gates' own signing.
func BenchmarkVerify(b *testing.B) {
	for _, gates := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(gates), func(b *testing.B) {
			w := trusttest.New(b)
			w.Populate(gates)
			w.Readback.MaxAge, w.Readback.ClockSkew = 3600, 3600
			store := trusttest.Must(embedded.Init(filepath.Join(b.TempDir(), "state"), w.Root.Key()))(b)
			defer store.Close()
			p := pipeline.New(store.Backend, store.Root, store.LedgerOrigin)
			w.Signer = trusttest.Must(pipeline.PublicKeys(b.Context(), p.ContractKeys))(b)[0]
			_, credentials := challengetest.NewAuthority(b)
			if err := p.SetCredentials(b.Context(), w.Deployment, credentials); err != nil {
				b.Fatal(err)
			}
			trusttest.Must(p.Submit(b.Context(), files(w.Policy(1), w.Inventory(1), w.Manifest(1), w.SignedProfile()), "bench"))(b)
			p.Collect = func(_ context.Context, r challenge.Request) (*challenge.Reply, error) {
				b.StopTimer()
				defer b.StartTimer()
				body, err := document.Indented(readback.ReplyBody{Tokens: w.Tokens(r.Nonce)})
				return &challenge.Reply{Body: body}, err
			}
			b.ReportAllocs()
			b.ResetTimer()
			for range b.N {
				if result := p.Reconcile(b.Context(), pipeline.Request{Deployment: w.Deployment}); result.Status != readback.Pass {
					b.Fatal(result.Detail)
				}
			}
		})
	}
}
