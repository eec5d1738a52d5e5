package trust_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/trust"
)

func requireEvaluation(p *trust.Policy) { p.Requires = []string{"evaluation"} }

func TestEvaluationsThatAreRefused(t *testing.T) {
	c := deployed(t)
	c.admit(c.Policy(2, c.AllowEvaluation)) // one that is supplied is checked, required or not
	type record = evaluation.Record
	lapse := func(d time.Duration) func(*record) {
		return func(r *record) { r.Controls[22].Lapse = &evaluation.Lapse{Of: evaluation.Calibration, At: c.in(d)} }
	}
	for _, bad := range []struct {
		edit func(*record)
		code trust.Code
		text string
	}{
		{func(r *record) { r.Status, r.Controls[2].Status = evaluation.Fail, evaluation.Fail }, trust.EvaluationFailed, "has not met AIEV-02"},
		{func(r *record) { r.Status, r.Controls[2].Status = evaluation.Insufficient, evaluation.Insufficient }, trust.EvaluationFailed, "INSUFFICIENT_DATA"},
		{func(r *record) { r.Controls[2].Status = evaluation.Error }, trust.Malformed, "the worst of its controls"},
		{func(r *record) { r.Controls[2].Status = "SKIPPED" }, trust.Malformed, "controls[2].status"},
		{func(r *record) { r.Controls[2].Status = evaluation.Waived }, trust.Malformed, "every waiver expires"},
		{func(r *record) { r.Controls = r.Controls[1:] }, trust.Malformed, "controls: want"},
		{func(r *record) { r.AgentID = "another" }, trust.Misbound, "agent_id"},
		{func(r *record) { r.AgentReleaseDigest = document.Digest(nil) }, trust.Misbound, "agent_release_digest"},
		{func(r *record) { r.EvaluatedAt = c.in(-evaluation.MaxAge - time.Second) }, trust.EvaluationStale, "the limit is 30 days"},
		{func(r *record) { r.EvaluatedAt = c.in(time.Second) }, trust.EvaluationStale, "ahead of"},
		{lapse(0), trust.EvaluationStale, "the calibration for AIEV-20 lapsed"},
	} {
		c.refuse(c.EvaluatedRelease(2, bad.edit), bad.code, bad.text)
	}

	good := c.EvaluatedRelease(2, lapse(time.Second), func(r *record) { r.EvaluatedAt = c.in(-evaluation.MaxAge) })
	files := good
	files.Evaluation = c.Resign(c.Keys[trust.TypeManifest], good.Evaluation)
	c.refuse(files, trust.UnauthorizedSigner, "evaluation")
	files.Evaluation = c.EvaluatedRelease(2).Evaluation
	c.refuse(files, trust.Misbound, "evaluation_sha256")
	files.Manifest = c.Manifest(2)
	c.refuse(files, trust.Misbound, "evaluation_sha256: is missing")
	c.admit(good)
}

func TestARequiredEvaluationBindsEveryRun(t *testing.T) {
	c := deployed(t)
	c.admit(c.Policy(2, c.AllowEvaluation, requireEvaluation))
	wantRefusal(t, c.standing(), trust.Missing, "requires its evaluation")
	c.refuse(c.Release(2), trust.Missing, "requires its evaluation")
	c.refuse(c.EvaluatedRelease(2, func(r *evaluation.Record) { r.Applies = false }), trust.EvaluationFailed, "declares the standard N/A")

	files := c.EvaluatedRelease(2, func(r *evaluation.Record) {
		r.Controls[4].Status, r.Controls[4].Lapse = evaluation.Waived, &evaluation.Lapse{Of: evaluation.Waiver, At: c.in(time.Hour)}
	})
	c.admit(files)

	// A lapse fails no run, and lets the same contract have a new manifest. It stops any other.
	c.Now = c.Now.Add(2 * time.Hour)
	c.sound()
	c.unchanged(trust.ReleaseFiles{Manifest: files.Manifest})
	name := func(m *trust.Manifest) { m.EvaluationSHA256 = new(files.Evaluation.Digest()) }
	files.Manifest = c.Manifest(3, name)
	c.admit(files)
	c.Profile.ReleaseID = "1.0.1"
	files.Manifest, files.Profile = c.Manifest(4, name), c.SignedProfile()
	c.refuse(files, trust.EvaluationStale, "the waiver for AIEV-04 lapsed")

	c.admit(c.Policy(3))
	wantRefusal(t, c.standing(), trust.UnauthorizedSigner, "evaluation")
	c.admit(c.Policy(4, c.AllowEvaluation), c.revokeKey("evaluation"))
	wantRefusal(t, c.standing(), trust.KeyRevoked, "evaluation")
}

func excusing(c chain, status evaluation.Status, ids ...string) func(*evaluation.Record) {
	return func(r *evaluation.Record) {
		for _, id := range ids {
			o := &r.Controls[slices.Index(evaluation.ControlIDs, id)]
			if o.Status = status; status == evaluation.Waived {
				o.Lapse = &evaluation.Lapse{Of: evaluation.Waiver, At: c.in(time.Hour)}
			}
		}
	}
}

func TestTheFloorBoundsWhatAnEvaluationExcuses(t *testing.T) {
	c := deployed(t)
	c.admit(c.Policy(2, c.AllowEvaluation))
	four := excusing(c, evaluation.Waived, "AIEV-02", "AIEV-03", "AIEV-04", "AIEV-05")
	noTraffic := excusing(c, evaluation.NotApplicable, "PROD-BATCH", "PROD-CORPUS")
	for text, edit := range map[string]func(*evaluation.Record){
		"4 controls are waived, and at most 3 may be":                   four,
		"ANNEX-III may never be waived":                                 excusing(c, evaluation.Waived, "ANNEX-III"),
		"CHANGES may never be waived":                                   excusing(c, evaluation.Waived, "CHANGES"),
		`production may not be declared not_applicable in "production"`: noTraffic,
		"AIEV-13 always applies":                                        excusing(c, evaluation.NotApplicable, "AIEV-13"),
	} {
		c.refuse(c.EvaluatedRelease(2, edit), trust.BelowFloor, text)
	}
	c.admit(c.EvaluatedRelease(2, excusing(c, evaluation.Waived, "AIEV-07", "AIEV-08", "AIEV-09"),
		excusing(c, evaluation.NotApplicable, "AIEV-02", "PROD-CORPUS", "ANNEX-III")))

	floor := func(f evaluation.Floor) func(*trust.Policy) { return func(p *trust.Policy) { p.EvaluationFloor = &f } }
	c.admit(c.Policy(3, c.AllowEvaluation, floor(evaluation.Floor{MaxWaived: new(int64(4)), NotApplicable: []string{"production"}})))
	wantRefusal(t, c.standing(), trust.BelowFloor, "retrieval may not be declared")
	c.refuse(c.EvaluatedRelease(3, excusing(c, evaluation.Waived, "ANNEX-III")), trust.BelowFloor, "never")
	c.admit(c.EvaluatedRelease(3, four, noTraffic))

	// The default binds a release only as it enters.
	c.admit(c.Policy(4, c.AllowEvaluation))
	c.sound()
	c.refuse(c.Policy(5, floor(evaluation.Floor{NeverWaived: []string{"ANNEX-3"}})), trust.Malformed, "evaluation_floor.never_waived")
}

func TestOnlyAnEnvironmentNamedForProductionMustHaveTraffic(t *testing.T) {
	outcomes := []evaluation.Outcome{{ID: "PROD-BATCH", Status: evaluation.NotApplicable}}
	for environment, admitted := range map[string]bool{"staging": true, "": true, "prod": false, "Production": false} {
		if err := (*evaluation.Floor)(nil).Admits(outcomes, environment); (err == nil) != admitted {
			t.Errorf("in %q: %v", environment, err)
		}
	}
}
