package pki_test

import (
	"crypto/x509"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestACertificateListsItsDeploymentsWhateverTheirNames(t *testing.T) {
	ca := trusttest.Must(pki.NewAuthority("ca", time.Now()))(t)
	odd := []document.Deployment{{AgentID: "bot", Environment: "live"}, {AgentID: "a/b, c%2F?#", Environment: "prüfung"}, {AgentID: "..", Environment: "*"}}
	for _, want := range [][]document.Deployment{nil, odd} {
		leaf := parse(t, trusttest.Must(ca.IssueFor("gate", nil, want, time.Now()))(t)).Leaf
		if got, hasList := pki.Deployments(leaf); !hasList || !slices.Equal(got, want) {
			t.Errorf("got %v (%t), want %v", got, hasList, want)
		}
	}
	_, err := ca.IssueFor("gate", nil, slices.Repeat(odd, 1000), time.Now())
	documenttest.WantError(t, err, "share them among several")
}

func TestOnlyRollcallsURIsMakeAList(t *testing.T) {
	for text, want := range map[string]bool{
		"spiffe://example.org/gate": false, "rollcall://deployments/bot/live": true, "ROLLCALL:bot": true, "rollcall://deployment/a/b/c": true,
	} {
		listed, hasList := pki.Deployments(&x509.Certificate{URIs: []*url.URL{trusttest.Must(url.Parse(text))(t)}})
		if hasList != want || len(listed) > 0 {
			t.Errorf("%s lists %v (%t)", text, listed, hasList)
		}
	}
}
