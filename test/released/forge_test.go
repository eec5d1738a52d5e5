package released_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/document"
)

type object = map[string]any

// forge head|admission|policy|manifest [MEMBER] does what a careless later version
// of rollcall would. It writes the next admission and its head, rightly signed, and
// gives the named part that member. Without one, the part loses any that it was given.
func forge(ts *testscript.TestScript, _ bool, args []string) {
	part := args[0]
	edit := func(name string, value object) {
		if name != part {
			return
		}
		delete(value, ts.Getenv("FORGED_MEMBER"))
		if len(args) > 1 {
			value[args[1]] = true
			ts.Setenv("FORGED_MEMBER", args[1])
		}
	}
	// nextVersion stores the next version of a document, and points ref to it.
	nextVersion := func(ref object, keyFile string) {
		path := func() string {
			return fmt.Sprintf("%s/documents/%s/%s.json", objects, ref["sha256"], ref["key_thumbprint"])
		}
		payload := readSigned(ts, path())
		ref["version"] = as[float64](ts, ref["version"]) + 1
		payload["version"] = ref["version"]
		edit(part, payload)
		signed := seal(ts, keyFile, payload)
		ref["sha256"] = signed.Digest()
		writeFile(ts, path(), signed.Bytes())
	}

	path, previous := newestAdmission(ts)
	var admission object
	ts.Check(json.Unmarshal(previous, &admission))
	seq := int(as[float64](ts, admission["seq"])) + 1
	admission["seq"], admission["prev"] = seq, document.Digest(previous)
	edit("admission", admission)
	switch part {
	case "policy":
		admission["change"] = part
		nextVersion(as[object](ts, admission["policy"]), "root.key")
	case "manifest":
		admission["change"] = part
		current := as[object](ts, as[[]any](ts, admission["releases"])[0])
		nextVersion(as[object](ts, current["manifest"]), "d/keys/manifest.key")
	}
	data, err := document.Canonical(admission)
	ts.Check(err)
	dir, number := filepath.Split(path)
	writeFile(ts, fmt.Sprintf("%s%0*d", dir, len(number), seq), data)

	headFile := objects + "/heads/" + deployment.ID() + ".json"
	head := readSigned(ts, headFile)
	head["seq"], head["admission_sha256"] = seq, document.Digest(data)
	edit("head", head)
	writeFile(ts, headFile, seal(ts, ".rollcall/keys/contract/000001.pem", head).Bytes())
}

func readSigned(ts *testscript.TestScript, file string) (payload object) {
	envelope, err := document.ParseEnvelope([]byte(ts.ReadFile(file)))
	ts.Check(err)
	ts.Check(json.Unmarshal(envelope.Payload, &payload))
	return payload
}

func seal(ts *testscript.TestScript, keyFile string, payload object) *document.Envelope {
	key, err := document.ParsePrivateKey([]byte(ts.ReadFile(keyFile)))
	ts.Check(err)
	envelope, err := document.SealValue(context.Background(), key, payload)
	ts.Check(err)
	return envelope
}

func as[T any](ts *testscript.TestScript, value any) T {
	typed, ok := value.(T)
	if !ok {
		ts.Fatalf("%v is not a %T", value, typed)
	}
	return typed
}
