package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// The rules are the real page's, so that an edit which loses one is noticed.
func TestAWrongImportIsNamed(t *testing.T) {
	r := readRules(string(trusttest.Must(os.ReadFile("../../" + page))(t)))
	clean := "lib/trust/trusttest|lib/pipeline os|\n"
	for _, name := range r.order {
		clean += strings.TrimSuffix(name, "/") + "||\n"
	}
	for listed, want := range map[string]string{
		"lib/pipeline|lib/ledger os|":                  "",
		"lib/doctor|lib/port/aws|":                     "",
		"lib/trust|net/url|os":                         "",
		"lib/ledger|lib/pipeline|":                     "lib/ledger imports lib/pipeline, which is not listed after it",
		"lib/gate|lib/collector|":                      "lib/gate imports lib/collector",
		"lib/demo|lib/port/embedded|":                  "lib/demo imports lib/port/embedded",
		"lib/contract|lib/durable|":                    "lib/contract imports lib/durable",
		"lib/pipeline|lib/trust/trusttest|":            "lib/pipeline imports lib/trust/trusttest",
		"lib/util||":                                   "lib/util is not in the list",
		"lib/readback|net/http|":                       "lib/readback must not import net/http",
		"lib/gate||github.com/aws/smithy-go":           "lib/gate must not link github.com/aws/smithy-go",
		"functions/verify||modernc.org/sqlite":         "functions/verify must not link modernc.org/sqlite",
		"functions/verify||github.com/alecthomas/kong": "functions/verify must not link github.com/alecthomas/kong",
	} {
		documenttest.WantError(t, errors.Join(r.check(readPackages([]byte(clean+listed)))...), want)
	}
	gone := documenttest.Replace(t, clean, "lib/gate||\n", "")
	documenttest.WantError(t, errors.Join(r.check(readPackages([]byte(gone)))...), "lib/gate is named, but there is no such package")
}
