package function

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// answered takes a custom resource's answer to CloudFormation.
var answered = awstest.Answer{Call: "PUT"}

func (r *rig) cloudFormation(step port.Topic, request string) error {
	_, err := r.invoke(r.Context(), step, fmt.Sprintf(`{"RequestType":%q,"PhysicalResourceId":"start","ResponseURL":%q}`, request, r.fake.Endpoint))
	return err
}

func TestANewStackIsReadyWhenItsDeploymentEnds(t *testing.T) {
	const lockedPrefixes = 7
	listings := slices.Repeat([]awstest.Answer{{Call: "GET", Body: "<ListVersionsResult/>"}}, lockedPrefixes)
	r := newRigWithNoLedger(t, slices.Concat([]awstest.Answer{logMoved}, listings, []awstest.Answer{answered})...)
	trusttest.Must(0, r.cloudFormation(port.Evidence, "Create"))(t)
	r.want(r.fake.Call(1+lockedPrefixes).Text, `"Status":"SUCCESS"`)
	r.want(r.log.String(), `"Ticks":1`)

	f := r.start(port.Materialize)
	trusttest.Must(f.Checkpoint(t.Context()))(t)
	trusttest.Must(0, r.stack.CheckExtension(t.Context(), f.Clock()))(t)
	for topic, p := range trusttest.Must(service.ReadProbes(t.Context(), f.Rows))(t) {
		if now := f.Clock(); p.Missing() || p.Stalled(now) || !p.Stalled(now.Add(11*time.Minute)) {
			t.Errorf("the probes of %s stand at %+v; want them well until the ticks are overdue", topic, p)
		}
	}
	r.deliver(t.Context(), port.Materialize, []string{`{"source":"aws.events","detail-type":"Scheduled Event","detail":{}}`})
	if strings.Contains(r.log.String(), `"ERROR"`) {
		t.Errorf("the first tick logged an error:\n%s", &r.log)
	}
}

func TestAStartThatFailsFailsTheDeployment(t *testing.T) {
	r := newRigWithNoLedger(t, logMoved, forbidden, answered)
	trusttest.Must(0, r.cloudFormation(port.Evidence, "Create"))(t)
	r.want(r.fake.Call(2).Text, `"Status":"FAILED"`, "extending locks")
}

func TestAStartLeavesARunningStackAlone(t *testing.T) {
	r := newRig(t, answered)
	trusttest.Must(0, r.cloudFormation(port.Evidence, "Create"))(t)
	r.want(r.fake.Call(0).Text, `"Status":"SUCCESS"`)
}

func TestALostLedgerNeverPassesForANewOne(t *testing.T) {
	r := newRigWithNoLedger(t, answered, answered)
	for i, request := range []string{"Update", "Delete"} {
		trusttest.Must(0, r.cloudFormation(port.Evidence, request))(t)
		r.want(r.fake.Call(i).Text, `"Status":"SUCCESS"`, `"PhysicalResourceId":"start"`)
	}
	if r.cloudFormation(port.Verify, "Create") == nil {
		t.Error("verify took CloudFormation's request")
	}
	r.deliver(t.Context(), port.Verify, []string{runOf("a")})
	r.deliver(t.Context(), port.Evidence, append(r.forEvidence(), `{"chores":true}`), 0, 1)
	r.want(r.log.String(), "is missing, and so is every commit")
	_, err := r.start(port.Evidence).Checkpoint(t.Context())
	r.want(fmt.Sprint(err), "is missing")
}

func TestALossIsCountedForItsAlarm(t *testing.T) {
	r := newRig(t)
	r.start(port.Evidence).Lost(t.Context(), port.Verify)
	r.want(r.log.String(), `"Lost":1`, `{"Name":"Lost","Unit":"Count"}`, `"queue":"verify"`)
}
