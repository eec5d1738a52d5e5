package function

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// rig has the embedded store behind the ports, and a script behind the bus and the topic.
type rig struct {
	*testing.T
	stack *aws.Stack
	fake  *awstest.Fake
	log   bytes.Buffer
}

var accepted = awstest.Answer{Call: "PutEvents", Body: "{}"}

var (
	forbidden = awstest.Answer{Call: "GET", Status: 403}
	logMoved  = awstest.Answer{Call: "GET", Body: "all"}
)

func newRig(t *testing.T, script ...awstest.Answer) *rig {
	r := newRigWithNoLedger(t, script...)
	trusttest.Must(r.start(port.Evidence).Ledger.Begin(t.Context()))(t)
	return r
}

func newRigWithNoLedger(t *testing.T, script ...awstest.Answer) *rig {
	r := &rig{T: t, fake: awstest.NewFake(t, script...)}
	r.stack = trusttest.Must(aws.Open(r.fake.Config, awstest.Settings(t)))(t)
	store := trusttest.Must(embedded.Init(t.TempDir(), r.stack.Root))(t)
	t.Cleanup(func() { _ = store.Close() })
	r.stack.Backend, r.stack.Transit = store.Backend, store.Objects
	return r
}

func (r *rig) start(step port.Topic) *function {
	return newFunction(step, r.stack, slog.New(slog.NewJSONHandler(&r.log, nil)))
}

func (r *rig) invoke(ctx context.Context, step port.Topic, payload string) (string, error) {
	reply, err := lambda.NewHandler(r.start(step).invoke).Invoke(ctx, []byte(payload))
	return string(reply), err
}

// deliver numbers the messages from 0, and wants just those numbers to fail.
func (r *rig) deliver(ctx context.Context, step port.Topic, bodies []string, failing ...int) {
	r.Helper()
	var records, failures []string
	for i, body := range bodies {
		records = append(records, fmt.Sprintf(`{"messageId":"%d","body":%q,"eventSource":"aws:sqs"}`, i, body))
	}
	for _, i := range failing {
		failures = append(failures, fmt.Sprintf(`{"itemIdentifier":"%d"}`, i))
	}
	got, err := r.invoke(ctx, step, `{"Records":[`+strings.Join(records, ",")+`]}`)
	if want := `{"batchItemFailures":[` + strings.Join(failures, ",") + `]}`; err != nil || got != want {
		r.Fatalf("got %s, %v; want %s\n%s", got, err, want, &r.log)
	}
}

func (r *rig) forEvidence() (bodies []string) {
	for _, m := range trusttest.Must(r.stack.Queue.Receive(r.Context(), port.Evidence, time.Minute))(r) {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

func (r *rig) want(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("%s\nlacks %s", text, part)
		}
	}
}

func runOf(agent string) string {
	return `{"agent_id":"` + agent + `","environment":"prod","trigger":"test"}`
}

// trapped springs a trap on each read of a key that holds part.
type trapped struct {
	port.Objects
	part string
	trap func(context.Context) error
}

func (o trapped) Get(ctx context.Context, key string) ([]byte, error) {
	if strings.Contains(key, o.part) {
		return nil, o.trap(ctx)
	}
	return o.Objects.Get(ctx, key)
}

var doomed = document.Deployment{AgentID: "doomed", Environment: "prod"}

func TestABadMessageFailsAlone(t *testing.T) {
	r := newRig(t, accepted)
	explode := func(context.Context) error { panic("boom") }
	r.stack.Objects = trapped{r.stack.Objects, doomed.ID(), explode}
	r.stack.Transit = trapped{r.stack.Transit, "inbox/materialize/", explode}
	r.deliver(t.Context(), port.Verify, []string{"{", runOf("a"), runOf("doomed")}, 0, 2)
	r.want(r.log.String(), `"cause":"boom"`, `"message_id":"2"`, `"run_id":"`)

	poison := `{"from":"materialize","records":["` + doomed.ID() + `"]}`
	r.deliver(t.Context(), port.Evidence, append(r.forEvidence(), poison), 1)
}

func TestARunThatRunsOutOfTimeIsRecorded(t *testing.T) {
	r := newRig(t, accepted)
	lambdaCtx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	objects := r.stack.Objects
	r.stack.Objects = trapped{objects, doomed.ID(), func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}}
	r.deliver(lambdaCtx, port.Verify, []string{runOf("doomed")})
	r.stack.Objects = objects
	r.deliver(t.Context(), port.Evidence, r.forEvidence())
	digest := regexp.MustCompile(`"record_sha256":"(\w+)"`).FindStringSubmatch(r.log.String())[1]
	r.want(string(trusttest.Must(r.start(port.Evidence).Ledger.Record(t.Context(), digest))(t)), `"reason":"interrupted"`, errOutOfTime.Error())
}

// noCheckpoint lets the log begin, and no checkpoint cover a leaf.
type noCheckpoint struct{ port.Objects }

func (o noCheckpoint) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	return o.Objects.Update(ctx, key, func(current []byte) ([]byte, error) {
		next, err := change(current)
		if current != nil && next != nil {
			return nil, errors.New("the checkpoint cannot move")
		}
		return next, err
	})
}

func TestARunIsAnnouncedOnlyOnceItIsInTheLedger(t *testing.T) {
	r := newRig(t, accepted)
	r.deliver(t.Context(), port.Verify, []string{runOf("a")})
	bodies, objects := r.forEvidence(), r.stack.Objects
	r.stack.Objects = noCheckpoint{objects}
	if r.deliver(t.Context(), port.Evidence, bodies, 0); strings.Contains(r.log.String(), "_aws") {
		t.Fatalf("counted before it was logged:\n%s", &r.log)
	}
	r.stack.Objects = objects
	r.deliver(t.Context(), port.Evidence, bodies)
	r.want(r.fake.Call(0).Text, `"Source":"rollcall.evidence"`, `"DetailType":"Verification"`, `\"status\":\"ERROR\"`, "record_sha256")
	r.want(r.log.String(), `"Runs":1`, `"Error":1`, `{"Name":"Error","Unit":"Count"}`, `"Stack":"`+r.stack.Settings.LedgerOrigin,
		`"_aws":{"CloudWatchMetrics":[{"Dimensions":[["Stack"]]`, `"Namespace":"rollcall"}],"Timestamp":`)
}

func TestATickIsCountedAndExtendsLocks(t *testing.T) {
	r := newRig(t, forbidden, forbidden)
	r.deliver(t.Context(), port.Evidence, []string{`{"chores":true}`}, 0)
	r.want(r.log.String(), `"Ticks":1`, "copying the log", "extending locks")
}

func TestNotificationsReachEverySink(t *testing.T) {
	r := newRig(t, accepted, awstest.Answer{Call: "POST", Body: "<PublishResponse><PublishResult/></PublishResponse>"})
	n := &notify.Notification{Type: notify.Drift, Deployment: document.Deployment{AgentID: "a\nb", Environment: "prod"}, Detail: "stale"}
	for _, sink := range r.start(port.Evidence).Sinks {
		if err := sink.Notify(t.Context(), n); err != nil {
			t.Fatal(err)
		}
	}
	r.want(r.log.String(), `"Drift":1`)
	r.want(r.fake.Call(0).Text, `"Source":"rollcall.evidence"`, `"DetailType":"Notification"`)
	sent := trusttest.Must(url.ParseQuery(r.fake.Call(1).Text))(t)
	r.want(sent.Get("Subject")+"|"+sent.Get("Message"), `rollcall: drift|{"default":"{\"agent_id\"`, `"email":"rollcall: drift: `, `\"type\":\"drift\"`)
	if strings.Contains(r.fake.Call(1).Text, "MessageAttributes") {
		t.Error("the message has attributes, which SNS drops from one whose structure is JSON")
	}
}

func TestOnlyEvidenceAnswersQueries(t *testing.T) {
	r := newRig(t)
	request := func(method, path, query string) string {
		in := events.LambdaFunctionURLRequest{RawPath: path, RawQueryString: query}
		in.RequestContext.HTTP.Method, in.RequestContext.DomainName = method, "id.lambda-url.example"
		return string(trusttest.Must(document.Canonical(in))(t))
	}
	for payload, parts := range map[string][]string{
		request("GET", "/v1/openapi.json", ""):   {`"statusCode":200`, `"Content-Type":"application/json`, "openapi"},
		request("GET", "/v1/evidence", "typo=1"): {`"statusCode":400`, "typo"},
		request("POST", "/v1/evidence", ""):      {`"statusCode":405`},
		request("GET", "/%zz", ""):               {`"statusCode":400`},
	} {
		r.want(trusttest.Must(r.invoke(t.Context(), port.Evidence, payload))(t), parts...)
		if reply, err := r.invoke(t.Context(), port.Verify, payload); err == nil {
			t.Fatalf("verify answered %s", reply)
		}
	}
}

func TestStartingMakesNoCall(t *testing.T) {
	r := newRig(t)
	for _, variable := range r.fake.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	start := func(step port.Topic) (*function, error) { return fromEnvironment(step, slog.New(slog.DiscardHandler)) }
	t.Setenv("ROLLCALL_STACK", string(trusttest.Must(document.Canonical(r.stack.Settings))(t)))
	t.Setenv("ROLLCALL_DEBOUNCE", "2s")
	for _, step := range port.Topics {
		if f := trusttest.Must(start(step))(t); f.Debounce != 2*time.Second {
			t.Fatalf("the debounce is %s", f.Debounce)
		}
	}
	for _, name := range []string{"ROLLCALL_DEBOUNCE", "ROLLCALL_STACK"} {
		t.Setenv(name, "2")
		_, err := start(port.Verify)
		r.want(fmt.Sprint(err), name)
	}
}

func TestFunctionsLinkNeitherSQLiteNorTheCLI(t *testing.T) {
	linked := strings.Fields(string(trusttest.Must(exec.Command("go", "list", "-deps", "../../functions/...").Output())(t)))
	if !slices.Contains(linked, "github.com/aws/aws-lambda-go/lambda") {
		t.Fatalf("these are not the functions' packages: %v", linked)
	}
	for _, name := range linked {
		for _, banned := range []string{"sqlite", "/port/embedded", "alecthomas/kong", "/cmd/rollcall", "/lib/author"} {
			if strings.Contains(name, banned) {
				t.Errorf("the functions link %s", name)
			}
		}
	}
}
