package document_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

type sample struct {
	Name  string           `json:"name"`
	Count int64            `json:"count,omitzero"`
	Ratio float64          `json:"ratio,omitzero"`
	On    bool             `json:"on,omitzero"`
	Tags  []string         `json:"tags,omitzero"`
	Caps  map[string]int64 `json:"caps,omitzero"`
	Key   *document.JWK    `json:"key,omitzero"`
}

func TestDecodeIsStrict(t *testing.T) {
	for text, want := range map[string]string{
		` {"name":"a","count":9007199254740991} `:                "",
		`{"name":"a","key":{"kid":"k","kty":"EC","x5c":[null]}}`: "",

		``:                                               "is empty",
		`null`:                                           "want an object, got null",
		`[]`:                                             "want an object, got a list",
		`{}`:                                             "name: is missing",
		`{"name":"a","name":"b"}`:                        `has the member "name" twice`,
		`{"name":"a","\u006eame":"b"}`:                   `has the member "name" twice`,
		`{"name":"a","caps":{"x":1,"x":1}}`:              `caps: has the member "x" twice`,
		`{"name":"a","key":{"e":1,"e":1}}`:               `key: has the member "e" twice`,
		`{"key":{"d":[{"b":1,"b":2}]}}`:                  `key.d: has the member "b" twice`,
		`{"Name":"a"}`:                                   `"Name"; names are case-sensitive, so write name`,
		`{"name":"a","notes":1}`:                         `unknown member "notes"; the members are name, count`,
		`{"name":null}`:                                  "name: want text, got null",
		`{"name":"a","tags":null}`:                       "tags: want a list, got null",
		`{"name":"a","key":null}`:                        "key: want an object, got null",
		`{"name":"a","tags":["b",7]}`:                    "tags[1]: want text, got 7",
		`{"name":"a","on":"true"}`:                       `on: want true or false, got the text "true"`,
		`{"name":"a","count":9007199254740992}`:          "count: want a whole number below 2^53",
		`{"name":"a","count":-9007199254740992}`:         "count: want a whole number below 2^53",
		`{"name":"a","count":1.0}`:                       "count: want a whole number",
		`{"name":"a","count":1e2}`:                       "count: want a whole number",
		`{"name":"a","caps":{"x":true}}`:                 `caps["x"]: want a whole number`,
		`{"name":"a","ratio":1e400}`:                     "ratio: want a finite number, got 1e400",
		`{"name":"a","ratio":"1"}`:                       "ratio: want a finite number",
		`{"name":"a","ratio":NaN}`:                       "ratio: is not valid JSON",
		"{\"name\":\"\xff\"}":                            "name: is not valid JSON: invalid UTF-8",
		`{"name":"\ud800"}`:                              "name: is not valid JSON",
		`{"name":"a",}`:                                  "is not valid JSON",
		`{"name":"a","tags":["b"`:                        "is not valid JSON",
		`{"name":"a"} {}`:                                "has more text after its end",
		`{"name":"a"}x`:                                  "has more text after its end",
		`{"name":"a","key":{"\u001b[2J":{"b":1,"b":2}}}`: `key["\x1b[2J"]: has the member "b" twice`,
		`{"name":` + strings.Repeat("[", 20_000):         "name: is not valid JSON",
	} {
		t.Run(document.Clip(text, 60), func(t *testing.T) {
			data := []byte(text)
			documenttest.WantError(t, document.Decode(data, new(sample)), want)
			documenttest.WantEqual(t, "the input afterwards", string(data), text)
		})
	}
}

func TestCanonicalForm(t *testing.T) {
	for text, want := range map[string]string{
		`{ "b": [ ], "a": { "d": null, "c": true } }`:      `{"a":{"c":true,"d":null},"b":[]}`,
		`[1.0, -0, 1e2, 0.000001, 1e-7, 1e20, 1e21, 0.10]`: `[1,0,100,0.000001,1e-7,100000000000000000000,1e+21,0.1]`,
		`["\u00e9\/<&>\u2028", "\u000a\u001F\u007f"]`:      "[\"é/<&>\u2028\",\"\\n\\u001f\x7f\"]",
		// Names sort by UTF-16 units, which puts an emoji before U+FF21.
		`{"\uff21":1,"\ud83d\ude00":2,"a":3,"B":4}`: "{\"B\":4,\"a\":3,\"\U0001F600\":2,\"\uff21\":1}",
	} {
		got := trusttest.Must(document.Canonical(jsontext.Value(text)))(t)
		documenttest.WantEqual(t, text, string(got), want)
		documenttest.WantError(t, document.CheckCanonical(got), "")
		documenttest.WantError(t, document.CheckCanonical([]byte(text)), "is not RFC 8785 canonical")
		documenttest.WantEqual(t, "IsCanonical", []bool{document.IsCanonical(got), document.IsCanonical([]byte(text))}, []bool{true, false})
	}
	for _, text := range []string{`{"a":1,"a":1}`, `[1 2]`, `[01]`, "[\"\xff\"]", `["\ud800"]`, `[1e400]`} {
		documenttest.WantError(t, document.CheckCanonical([]byte(text)), "is not valid JSON")
	}
}

func drawSample(t *rapid.T, text *rapid.Generator[string]) sample {
	whole := rapid.Int64Range(-document.MaxInteger, document.MaxInteger)
	return sample{
		Name: text.Draw(t, "name"), Count: whole.Draw(t, "count"), On: rapid.Bool().Draw(t, "on"),
		Tags: rapid.SliceOf(text).Draw(t, "tags"), Caps: rapid.MapOf(text, whole).Draw(t, "caps"),
	}
}

// forSamples checks a property on the same generated values in every run.
func forSamples(text *rapid.Generator[string], property func(sample)) {
	samples := rapid.Custom(func(t *rapid.T) sample { return drawSample(t, text) })
	for seed := range 200 {
		property(samples.Example(seed))
	}
}

func TestCanonicalRoundTrips(t *testing.T) {
	forSamples(rapid.String(), func(want sample) {
		data := trusttest.Must(document.Canonical(want))(t)
		var got sample
		documenttest.WantError(t, document.First(document.CheckCanonical(data), document.Decode(data, &got)), "")
		documenttest.WantEqual(t, "the value", got, want)
	})
}

func TestDecodeRefusesEveryTruncation(t *testing.T) {
	forSamples(rapid.StringN(0, 3, -1), func(v sample) {
		data := trusttest.Must(document.Canonical(v))(t)
		for end := max(len(data)-40, 0); end < len(data); end++ {
			if document.Decode(data[:end], new(sample)) == nil {
				t.Fatalf("accepted %q", data[:end])
			}
		}
	})
}
