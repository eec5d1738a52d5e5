package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var errInjected = errors.New("injected fault")

// site is a world with a pipeline on the embedded store. Its clock is Now.
type site struct {
	*trusttest.World
	*pipeline.Pipeline
	t           *testing.T
	dir         string
	store       *embedded.Store
	credentials *challenge.Credentials

	// answer plays the collector and the gates.
	answer func(challenge.Request) []string

	faults []ledger.Fault // that an audit must find, since the test has done damage
}

// newSite marks the test as parallel, since no two sites share anything. The test ends with an audit.
func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{World: trusttest.New(t), t: t, dir: filepath.Join(t.TempDir(), "state")}
	s.store = trusttest.Must(embedded.Init(s.dir, s.Root.Key()))(t)
	t.Cleanup(func() { s.must(s.store.Close()) })
	t.Cleanup(s.audit)
	s.intercept(nil)
	s.must(s.Ledger.Sync(t.Context())) // as rollcall init does
	s.Signer = trusttest.Must(pipeline.PublicKeys(t.Context(), s.ContractKeys))(t)[0]
	_, s.credentials = challengetest.NewAuthority(t)
	s.answer = s.honest
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) honest(r challenge.Request) []string { return s.Tokens(r.Nonce) }

func (s *site) reply(r challenge.Request) (*challenge.Reply, error) {
	return challengetest.Reply(s.answer(r))
}

// intercept builds the pipeline anew, with its port calls passing through around.
func (s *site) intercept(around func(porttest.Call, func() error) error) {
	backend := s.store.Backend
	if around != nil {
		backend = porttest.Intercept(backend, around)
	}
	s.Pipeline = pipeline.New(backend, s.store.Root, s.store.LedgerOrigin)
	s.Clock = func() time.Time { return s.Now }
	s.Collect = func(_ context.Context, r challenge.Request) (*challenge.Reply, error) { return s.reply(r) }
}

// lose fails every call of a method on keys that start with prefix.
func (s *site) lose(method, prefix string) {
	s.intercept(func(call porttest.Call, do func() error) error {
		if call.Method == method && strings.HasPrefix(call.Key, prefix) {
			return errInjected
		}
		return do()
	})
}

// restart drops all that the process remembers.
func (s *site) restart() {
	s.must(s.store.Close())
	s.store = trusttest.Must(embedded.Open(s.dir))(s.t)
	s.intercept(nil)
}

// during runs event once the run has sent its challenge.
func (s *site) during(event func()) {
	s.answer = func(r challenge.Request) []string {
		s.answer = s.honest
		event()
		return s.honest(r)
	}
}

func files(documents ...*document.Envelope) []pipeline.File {
	named := make([]pipeline.File, len(documents))
	for i, e := range documents {
		named[i] = pipeline.File{Name: fmt.Sprintf("file-%d", i), Data: e.Bytes()}
	}
	return named
}

// submit checks the status of each outcome, in the order of admission.
func (s *site) submit(files []pipeline.File, want ...string) []pipeline.Outcome {
	s.t.Helper()
	outcomes, err := s.Submit(s.t.Context(), files, "tester")
	s.must(err)
	if !slices.EqualFunc(outcomes, want, func(o pipeline.Outcome, status string) bool { return o.Status == status }) {
		s.t.Fatalf("got %+v, want %v", outcomes, want)
	}
	return outcomes
}

// admit submits one document, with its companions.
func (s *site) admit(documents ...*document.Envelope) {
	s.t.Helper()
	s.submit(files(documents...), record.Admitted)
}

// prepare does all but the release.
func (s *site) prepare(edits ...func(*trust.Inventory)) *site {
	s.t.Helper()
	s.must(s.SetCredentials(s.t.Context(), s.Deployment, s.credentials))
	s.submit(files(s.Policy(1), s.Inventory(1, edits...)), record.Admitted, record.Admitted)
	return s
}

func (s *site) deploy(edits ...func(*trust.Inventory)) *site {
	s.t.Helper()
	s.prepare(edits...).admit(s.SignedProfile(), s.Manifest(1))
	return s
}

func (s *site) contractDigest() string { return document.Digest(s.World.Contract()) }

func (s *site) request() pipeline.Request {
	return pipeline.Request{Deployment: s.Deployment, Trigger: "test"}
}

func (s *site) want(result *pipeline.Result, status readback.Status, reason string) *pipeline.Result {
	s.t.Helper()
	if result.Status != status || result.Reason != reason {
		s.t.Fatalf("got %s, %s (%s); want %s, %s", result.Status, result.Reason, result.Detail, status, reason)
	}
	return result
}

// verify makes a run, whose verdict must also be the ledger's.
func (s *site) verify(status readback.Status, reason string) *pipeline.Result {
	s.t.Helper()
	result := s.want(s.Reconcile(s.t.Context(), s.request()), status, reason)
	s.wantLogged(result)
	return result
}

func (s *site) pass() *pipeline.Result {
	s.t.Helper()
	return s.verify(readback.Pass, readback.ReasonComplete)
}

func (s *site) wantLogged(result *pipeline.Result) {
	s.t.Helper()
	leaf, _, err := s.Ledger.LatestOf(s.t.Context(), s.Deployment, record.KindVerification)
	s.must(err)
	if leaf.RecordSHA256 != result.RecordSHA256 || leaf.Status != string(result.Status) || leaf.Reason != result.Reason {
		s.t.Fatalf("the ledger has %+v for the result %+v", leaf, result)
	}
}

func (s *site) record(digest string) *record.Record {
	s.t.Helper()
	return trusttest.Must(s.ReadRecord(s.t.Context(), digest))(s.t)
}

func (s *site) leaves(filter ledger.Filter) (leaves []ledger.Leaf) {
	s.t.Helper()
	for leaf, err := range s.Ledger.Leaves(s.t.Context(), filter) {
		s.must(err)
		leaves = append(leaves, leaf)
	}
	return leaves
}

// kinds lists what the ledger has about the deployment, in order.
func (s *site) kinds() (kinds []string) {
	for _, leaf := range s.leaves(ledger.Filter{AgentID: s.AgentID, Environment: s.Environment}) {
		kinds = append(kinds, leaf.Kind)
	}
	return kinds
}

// deployed is what kinds returns after deploy.
var deployed = []string{record.KindAdmission, record.KindAdmission, record.KindAdmission, record.KindPublication}

func (s *site) objects(prefix string) (keys []string) {
	for listed, err := range s.Objects.List(s.t.Context(), prefix) {
		s.must(err)
		keys = append(keys, listed.Key)
	}
	return keys
}

// wantNowhere searches every object for each secret.
func (s *site) wantNowhere(secrets ...string) {
	s.t.Helper()
	for _, folder := range []string{"admissions/", "commits/", "contracts/", "documents/", "heads/", "ledger/", "records/"} {
		for _, key := range s.objects(folder) {
			data := trusttest.Must(s.Objects.Get(s.t.Context(), key))(s.t)
			for _, secret := range secrets {
				if bytes.Contains(data, []byte(secret)) {
					s.t.Errorf("%s holds %q", key, secret)
				}
			}
		}
	}
}

// wantFault says that the test has damaged the store, so that an audit must find a
// fault whose place and cause have these texts in them.
func (s *site) wantFault(where, what string) {
	s.faults = append(s.faults, ledger.Fault{Where: where, What: what})
}

// audit checks the whole store, past any interception. It must find each fault that
// the test has stated, and no other.
func (s *site) audit() {
	s.t.Helper()
	ctx := context.WithoutCancel(s.t.Context()) // which has ended by the time of a cleanup
	p := pipeline.New(s.store.Backend, s.store.Root, s.store.LedgerOrigin)
	report := trusttest.Must(audit.Store(ctx, p.Ledger, p.Objects, audit.Trust{
		Roots:        p.Roots,
		LedgerKeys:   trusttest.Must(pipeline.PublicKeys(ctx, p.LedgerKeys))(s.t),
		ContractKeys: trusttest.Must(pipeline.PublicKeys(ctx, p.ContractKeys))(s.t),
	}))(s.t)
	fits := func(got, want ledger.Fault) bool {
		return strings.Contains(got.Where, want.Where) && strings.Contains(got.What, want.What)
	}
	for _, got := range report.Faults {
		if !slices.ContainsFunc(s.faults, func(want ledger.Fault) bool { return fits(got, want) }) {
			s.t.Errorf("the audit found a fault that the test does not state: %v", &got)
		}
	}
	for _, want := range s.faults {
		if !slices.ContainsFunc(report.Faults, func(got ledger.Fault) bool { return fits(got, want) }) {
			s.t.Errorf("the audit did not find the fault %+v", want)
		}
	}
}
