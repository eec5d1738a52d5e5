package document_test

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var sampleShape = document.ShapeOf(reflect.TypeFor[sample]())

func fromYAML(file []byte) ([]byte, error) {
	text, err := document.Text(file)
	if err != nil {
		return nil, err
	}
	return document.FromYAML(text, sampleShape, map[string]document.Tag{
		"!upper": func(argument string, _ *document.Shape) (any, error) { return strings.ToUpper(argument), nil },
	})
}

func utf16LE(text string) (file []byte) {
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		file = binary.LittleEndian.AppendUint16(file, unit)
	}
	return file
}

var readableYAML = map[string]string{
	"name: 1.10\nratio: 1.10":                   `{"name":"1.10","ratio":1.10}`,
	"tags: [007, true, 1e3, no, 2027-01-31]":    `{"tags":["007","true","1e3","no","2027-01-31"]}`,
	"count: 010\non: yes":                       `{"count":"010","on":"yes"}`,
	"count: 9007199254740993\non: true":         `{"count":9007199254740993,"on":true}`,
	"caps: {1: 2}":                              `{"caps":{"1":2}}`,
	"name:\ntags: []":                           `{"name":null,"tags":[]}`,
	"\uFEFFname: é":                             `{"name":"é"}`,
	string(utf16LE("name: é😀\r\n")):             `{"name":"é😀"}`,
	"name: |\r\n  a\r\n  b\r\non: true\r\n":     `{"name":"a\nb\n","on":true}`,
	"name: >-\n  a\n  b\n":                      `{"name":"a b"}`,
	"name: \"a\r\n  b\"":                        `{"name":"a b"}`,
	"count: &n 5\nname: *n":                     `{"count":5,"name":"5"}`,
	"%YAML 1.2\n---\nname: a # why\n...\n# end": `{"name":"a"}`,
	"name: !upper a\ncount: !!str 1":            `{"count":"1","name":"A"}`,
	"name: !!str |\n  a\n":                      `{"name":"a\n"}`,
}

func TestYAMLKeepsWhatWasWritten(t *testing.T) {
	for text, want := range readableYAML {
		got, err := fromYAML([]byte(text))
		documenttest.WantError(t, err, "")
		documenttest.WantEqual(t, strconv.Quote(text), string(got), want)
	}
}

var unreadableYAML = map[string]string{
	"":                               "is empty",
	"# nothing\n":                    "is empty",
	"name: \xe9":                     "is not UTF-8",
	"\uFEFFname: \xe9":               "is not UTF-8",
	string(utf16LE("name: a")[2:]):   "is not UTF-8",
	"name: a\ntags: [b":              "line 2: is not valid YAML",
	"name: a\nname: b":               `line 2: is not valid YAML: mapping key "name" already defined`,
	"caps: {&k a: 1, *k : 2}":        `caps: line 1: has the member "a" twice`,
	"name: a\n---\nname: b":          "line 2: a second YAML document",
	"name: a\n---\n---\nname: b":     "line 2: a second YAML document",
	"name: a\n...\nname: b":          "line 3: a second YAML document",
	"name: *a":                       `name: line 1: the alias "a" has no anchor`,
	"name: &a x\ntags: [&a y]":       `tags[0]: line 2: has the anchor "a" twice`,
	"tags: &a [*a]":                  "nests or expands too far",
	"caps: &a {x: 1}\nkey: {<<: *a}": "merge keys are not read",
	"? name\n: a":                    "must be plain text",
	"name: !other a":                 `the tag "!other" is not known`,
	"name: !upper [a]":               "needs text after it",
	"name: !!str\n":                  "needs text after it",
	"count: &a 1\nname: !!str *a":    "needs text after it",
	"\"\\e\": *a":                    `["\x1b"]: line 1`,
}

func TestYAMLRefusals(t *testing.T) {
	for text, want := range unreadableYAML {
		t.Run(text, func(t *testing.T) {
			_, err := fromYAML([]byte(text))
			documenttest.WantError(t, err, want)
		})
	}
}

func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func TestYAMLThatWouldCostTooMuch(t *testing.T) {
	bomb := "a0: &a0 " + strings.Repeat("x", 500) + "\n" + lines(8, func(i int) string {
		return fmt.Sprintf("a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	})
	members := func(n int) string { return lines(n, func(i int) string { return fmt.Sprintf("k%d: v", i) }) }
	for name, c := range map[string][2]string{
		"a large inventory": {members(2000), ""},
		"too many bytes":    {strings.Repeat(" ", document.MaxYAMLBytes+1), "larger than the limit of 2 MiB"},
		"an alias bomb":     {bomb, "nests or expands too far"},
		"deep brackets":     {strings.Repeat("[", 1000), "nested more than 32 deep"},
		"deep dashes":       {strings.Repeat("- ", 1000), "nested more than 32 deep"},
		"deep tags":         {strings.Repeat("!upper ", 1000), "nested more than 32 deep"},
		"deep indents":      {lines(100, func(i int) string { return strings.Repeat(" ", i) + "a:" }), "line 33: is nested"},
		"many members":      {members(8001), "too many members"},
		"empty members":     {strings.Repeat("- a:\n", 20_000), "too many empty values"},
		"aliases alone":     {"{" + strings.Repeat("*a,", 24_000) + "}", "too many empty values"},
		"names alone":       {"{" + strings.Repeat("a,", 24_000) + "}", "too many empty values"},
		"a long name":       {strings.Repeat("k", 40_000) + ": [" + strings.Repeat("1,", 2000) + "]", "names too long"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := fromYAML([]byte(c[0]))
			documenttest.WantError(t, err, c[1])
		})
	}
}

func TestYAMLReadsJSONAlike(t *testing.T) {
	forSamples(rapid.StringMatching(`[ -~é😀\n\t]{0,8}`), func(want sample) {
		var got sample
		data := trusttest.Must(fromYAML(trusttest.Must(document.Indented(want))(t)))(t)
		documenttest.WantError(t, document.Decode(data, &got), "")
		documenttest.WantEqual(t, "the value", got, want)
	})
}

func FuzzFromYAML(f *testing.F) {
	for _, seeds := range []map[string]string{readableYAML, unreadableYAML} {
		for text := range seeds {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		data, err := fromYAML(file)
		if err != nil {
			documenttest.WantFitForEvidence(t, err)
		} else if !jsontext.Value(data).IsValid() {
			t.Fatalf("got invalid JSON: %q", data)
		}
	})
}
