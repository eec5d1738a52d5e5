package console

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

type contractPage struct {
	*contract.Contract
	Digest, Signer string

	// These are of its newest publication, if the ledger has one.
	Published        *ledger.Leaf
	Current, Revoked bool
	Before           *trust.ReleaseRefs // nil for a first release
	Diff             contract.Difference
	Evaluation       *query.Evaluated
	Compared         trust.Compared
}

// Critical reports whether a tool is a critical operation.
func (p *contractPage) Critical(tool string) bool { return slices.Contains(p.CriticalOperations, tool) }

func (c *console) envelope(r request) (data []byte, digest string, err error) {
	digest = strings.ToLower(r.PathValue("sha256"))
	if err := document.CheckDigest("", digest); err != nil {
		return nil, "", query.BadInput("sha256", err)
	}
	data, err = c.p.Contract(r.Context(), digest, "")
	return data, digest, err
}

func (c *console) showContract(w http.ResponseWriter, r request) error {
	data, digest, err := c.envelope(r)
	if err != nil {
		return err
	}
	page := &contractPage{Digest: digest}
	if page.Contract, err = document.ParsePayload[contract.Contract](data); err != nil {
		return err
	}
	if err := c.place(r.Context(), page, r.Get("env")); err != nil {
		return err
	}
	return c.render(w, r, http.StatusOK, "contract", "Contract of "+page.AgentID+" "+page.ReleaseID, page)
}

// place finds where the contract was last published, and what it replaced there.
// One contract may serve several environments, each after another release.
func (c *console) place(ctx context.Context, page *contractPage, environment string) error {
	search, err := query.NewSearch(c.p, query.Terms{Agent: page.AgentID, Env: environment, Release: page.ReleaseID, Kind: record.KindPublication})
	if err != nil {
		return err
	}
	for leaf, err := range search.All(ctx, query.Newest) {
		var a *trust.Admission
		if err == nil {
			a, err = c.p.Reader().Admission(ctx, leaf)
		}
		if err != nil {
			return err
		}
		if page.isOf(a) {
			page.Published, page.Signer = &leaf, a.Releases[0].Contract.KeyID
			publication, err := c.p.Reader().Record(ctx, leaf)
			if err != nil {
				return err
			}
			if publication.Publication != nil {
				page.Compared = publication.Publication.Compared
			}
			return c.compare(ctx, page, a)
		}
	}
	return nil
}

func (p *contractPage) isOf(a *trust.Admission) bool {
	return a != nil && len(a.Releases) > 0 && a.Releases[0].Contract.SHA256 == p.Digest
}

func (c *console) compare(ctx context.Context, page *contractPage, a *trust.Admission) error {
	newest, err := c.p.Newest(ctx, a.Deployment)
	if err != nil {
		return err
	}
	page.Current, page.Revoked = page.isOf(newest), newest != nil && newest.Revocations.CheckContract(page.Digest) != nil
	reader := c.p.Reader()
	if page.Evaluation, err = query.Evaluation(ctx, reader, &a.Releases[0]); err != nil {
		return err
	}
	for page.isOf(a) { // a new signer publishes the same contract again
		if a, err = reader.Before(ctx, a); err != nil {
			return err
		}
	}
	if len(a.Releases) == 0 {
		return nil
	}
	old, err := record.Document[contract.Contract](ctx, reader, a.Releases[0].Contract)
	if err == nil {
		page.Before, page.Diff = &a.Releases[0], contract.Diff(&old.Profile, &page.Profile)
	}
	return err
}
