package pipeline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func releaseFiles(r trust.ReleaseFiles) []pipeline.File { return files(r.Manifest, r.Profile, r.Goal) }

// plant creates the next admission as someone could who can only create objects.
func (s *site) plant(edit func(*trust.Admitter), judge func(*trust.Admitter) (*trust.Change, error)) *trust.Admission {
	s.t.Helper()
	ctx := s.t.Context()
	admitter := &trust.Admitter{
		Deployment: s.Deployment, Roots: s.Pipeline.Roots, Source: s.Source(ctx), Now: s.Now,
		Rules: trust.FirstRules, Past: trust.NewPast(),
	}
	if n := int64(len(s.objects("admissions/" + s.ID() + "/"))); n > 0 {
		admitter.Current = trusttest.Must(trust.LoadAdmission(s.Source(ctx), s.Deployment, n))(s.t)
	}
	edit(admitter)
	change := trusttest.Must(judge(admitter))(s.t)
	for _, doc := range change.Documents {
		s.must(s.Objects.Create(ctx, doc.Key(), doc.Bytes))
	}
	s.must(s.Objects.Create(ctx, trust.AdmissionKey(s.Deployment, change.Admission.Seq), change.Bytes))
	return change.Admission
}

func asItIs(*trust.Admitter) {}

// outsideBuild is a new build whose contract the outside key has signed.
func (s *site) outsideBuild(version, generation int64) func(*trust.Admitter) (*trust.Change, error) {
	s.Signer = s.Outside.Key()
	r := s.Build(version, generation)
	r.Contract = s.Resign(s.Outside, &document.Envelope{Payload: s.World.Contract()})
	return func(a *trust.Admitter) (*trust.Change, error) { return a.Release(r) }
}

// beforeTheUpgrade has what the first rules allowed: a live release whose goal is of a
// superseded generation. That is admission 4, and no upgrade is stored.
func beforeTheUpgrade(t *testing.T) *site {
	s := newSite(t)
	ctx, own := t.Context(), trusttest.Must(pipeline.Signers(t.Context(), s.ContractKeys))(t)[0]
	s.must(s.SetCredentials(ctx, s.Deployment, s.credentials))
	policy, inventory := s.Policy(1), s.Inventory(1)
	for _, judge := range []func(*trust.Admitter) (*trust.Change, error){
		func(a *trust.Admitter) (*trust.Change, error) { return a.Policy(policy) },
		func(a *trust.Admitter) (*trust.Change, error) { return a.Inventory(inventory) },
		s.outsideBuild(1, 2), s.outsideBuild(2, 1),
	} {
		a := s.plant(asItIs, judge)
		if a.Change == trust.TypeManifest {
			ref := a.Releases[0].Contract
			s.must(s.Objects.Create(ctx, trust.ContractKey(ref.SHA256, ref.KeyID), s.object(ref.Key())))
		}
	}
	trusttest.Must(s.Recorder.Record(ctx, trusttest.Must(s.Unlogged(ctx, s.Deployment, 4))(t)...))(t)
	head := trust.NewHead(trusttest.Must(s.Newest(ctx, s.Deployment))(t), s.Now, time.Hour)
	s.must(s.Objects.Update(ctx, trust.HeadKey(s.Deployment), func([]byte) ([]byte, error) {
		return trusttest.Must(document.SealValue(ctx, own, head))(t).Bytes(), nil
	}))
	s.Signer = own.Key()
	documenttest.WantEqual(t, "upgrades", len(s.objects(trust.UpgradePrefix)), 0)
	return s
}

// loggedRules returns what each admission's record says of the rules that bind it.
func (s *site) loggedRules() (rules []*record.Rules) {
	for _, leaf := range s.leaves(ledger.Filter{Kind: record.KindAdmission}) {
		r := s.record(leaf.RecordSHA256)
		documenttest.WantEqual(s.t, "whether the schema is the second", r.SchemaVersion == record.SchemaV2, r.Rules != nil)
		rules = append(rules, r.Rules)
	}
	return rules
}

func (s *site) upgradedFrom() int64 {
	return trusttest.Must(trust.LoadUpgrades(s.Source(s.t.Context()), s.Deployment, port.ErrNotFound))(s.t)[0].From
}

func TestANewDeploymentStartsUnderTodaysRules(t *testing.T) {
	s := newSite(t)
	s.submit(files(s.Resign(s.Outside, s.Policy(1))), record.Refused)
	documenttest.WantEqual(t, "upgrades after a forgery", len(s.objects(trust.UpgradePrefix)), 0)

	s.deploy()
	rules := &record.Rules{Level: trust.CurrentRules, From: 1}
	documenttest.WantEqual(t, "the rules", s.loggedRules(), []*record.Rules{rules, rules, rules})
	documenttest.WantEqual(t, "the leaves", s.kinds(), deployed)

	s.submit(releaseFiles(s.Build(2, 2)), record.Admitted)
	refused := s.submit(releaseFiles(s.Build(3, 1)), record.Refused)[0]
	documenttest.WantEqual(t, "the refusal", []string{refused.Reason, string(refused.Type)}, []string{"goal_superseded", "goal_manifest"})
}

func TestAnUpgradeBindsOnlyWhatComesAfter(t *testing.T) {
	s := beforeTheUpgrade(t)
	s.Signer = s.Outside.Key()
	s.pass()
	s.Now = s.Now.Add(20 * time.Minute) // the head is due
	s.pass()
	documenttest.WantEqual(t, "the first admission that it binds", s.upgradedFrom(), 5)

	s.overwrite(trust.HeadKey(s.Deployment), nil) // so that the whole chain is judged again
	s.pass()
	s.Signer = trusttest.Must(pipeline.PublicKeys(t.Context(), s.ContractKeys))(t)[0]
	s.submit(releaseFiles(s.Build(3, 1)), record.Refused)
	s.submit(releaseFiles(s.Build(3, 2)), record.Admitted)
	documenttest.WantEqual(t, "the rules", s.loggedRules(), []*record.Rules{nil, nil, nil, nil, {Level: trust.CurrentRules, From: 5}})
}

func TestNoDateGetsRoundAnUpgrade(t *testing.T) {
	s := beforeTheUpgrade(t)
	s.submit(releaseFiles(s.Build(3, 1)), record.Refused)
	s.plant(func(a *trust.Admitter) { a.Now = s.Now.Add(-9 * time.Minute) }, s.outsideBuild(3, 1))

	documenttest.WantText(t, s.verify(readback.Error, string(trust.BrokenChain)).Detail, "has had generation 2")
	_, err := s.Unlogged(t.Context(), s.Deployment, 5)
	documenttest.WantError(t, err, "has had generation 2")
	s.wantFault(trust.AdmissionKey(s.Deployment, 5), "has had generation 2")
}

func TestAnUpgradeInTheFutureStopsTheDeployment(t *testing.T) {
	s := beforeTheUpgrade(t)
	future := trust.Upgrades{}.Completed(s.Deployment, &trust.Admission{Seq: 999})[0]
	s.must(s.Objects.Create(t.Context(), future.Key(), trusttest.Must(future.Bytes())(t)))

	const cause = "follows an admission that does not exist"
	_, err := s.Submit(t.Context(), releaseFiles(s.Build(3, 1)), "tester")
	documenttest.WantError(t, err, cause)

	// No revocation can be admitted now, so gates must not be told that their view is current.
	head := s.object(trust.HeadKey(s.Deployment))
	s.Now = s.Now.Add(20 * time.Minute)
	_, err = s.Confirm(t.Context(), s.Deployment)
	documenttest.WantError(t, err, cause)
	documenttest.WantEqual(t, "the head", s.object(trust.HeadKey(s.Deployment)), head)
	s.wantFault(trust.UpgradePrefix, cause)
}

func TestNothingIsAdmittedUntilTheUpgradeIsDurable(t *testing.T) {
	s := beforeTheUpgrade(t)
	for _, applied := range []bool{false, true, true} { // the third finds the second's, and writes it again
		s.intercept(func(call porttest.Call, do func() error) error {
			if call.Method != "Objects.Create" || !strings.HasPrefix(call.Key, trust.UpgradePrefix) {
				return do()
			}
			if applied {
				s.must(do())
			}
			return errInjected
		})
		_, err := s.Submit(t.Context(), files(s.Inventory(2)), "tester")
		documenttest.WantError(t, err, errInjected.Error())
		documenttest.WantEqual(t, "admissions", len(s.objects("admissions/")), 4)
		s.audit()
	}
	s.intercept(nil)
	s.admit(s.Inventory(2))
	documenttest.WantEqual(t, "the rules", s.loggedRules()[4], &record.Rules{Level: trust.CurrentRules, From: 5})
}

func TestTheFirstOfTwoUpgradesStands(t *testing.T) {
	s := beforeTheUpgrade(t)
	rival, raced := s.Pipeline, false
	s.intercept(func(call porttest.Call, do func() error) error {
		if call.Method == "Objects.Create" && strings.HasPrefix(call.Key, trust.UpgradePrefix) && !raced {
			// An older program admits an inventory, and a newer one upgrades after that.
			raced = true
			s.plant(asItIs, func(a *trust.Admitter) (*trust.Change, error) { return a.Inventory(s.Inventory(2)) })
			trusttest.Must(rival.Confirm(t.Context(), s.Deployment))(t)
		}
		return do()
	})
	s.admit(s.Inventory(3))
	documenttest.WantEqual(t, "the rules", s.loggedRules()[4:], []*record.Rules{nil, {Level: trust.CurrentRules, From: 6}})
}

func TestAnUpgradeThatIsMadeAgainLaterIsAFault(t *testing.T) {
	s := newSite(t).deploy()
	key := trust.UpgradeKey(s.Deployment, trust.SecondRules)
	s.overwrite(key, nil)
	s.admit(s.Inventory(2))
	s.wantFault(key, "the ledger says that it binds from admission 1")
}

// A contract that rollcall signed for staging is public, and must not enter production
// past the profile role by way of an admission that nothing has judged.
func TestAnUnsignedAdmissionBringsNoContractOfOursWithoutItsProfile(t *testing.T) {
	s := newSite(t).deploy()
	signed := trusttest.Must(document.ParseEnvelope(s.object(trust.ContractKey(s.contractDigest(), s.Signer.ID))))(t)
	s.plant(asItIs, func(a *trust.Admitter) (*trust.Change, error) {
		return a.Release(trust.ReleaseFiles{Manifest: s.Manifest(2), Contract: signed})
	})
	documenttest.WantText(t, s.verify(readback.Error, string(trust.BrokenChain)).Detail, "was signed by rollcall itself")
	s.wantFault(trust.AdmissionKey(s.Deployment, 4), "was signed by rollcall itself")
}
