package standard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func TestANameInAnotherCaseIsNeverIgnored(t *testing.T) {
	headers := strings.NewReplacer(`"segment"`, `"Segment"`, `"should_refuse"`, `"Should Refuse"`, `"language"`, `"LANGUAGE"`, `"judge`, `"Judge`)
	respelt := func(s *site) {
		for _, name := range []string{queries, labels} {
			put(name, headers.Replace(string(s.files[name].Data)))(s)
		}
	}
	controls := []string{"AIEV-08", "AIEV-10", "AIEV-11", "AIEV-19"}
	documenttest.WantEqual(t, "the findings", newSite(t, respelt).check(controls...).Controls, newSite(t).check(controls...).Controls)

	for want, e := range map[string]edit{
		`waivers[0]: has the member "Limits"; names are case-sensitive`: waive("AIEV-04", "expires: 2027-01-01, Limits: {context_precision: 0.6}"),
		"line 1: starts a JSON list":                                    put(queries, `[{"id":1,"query":"a"}]`),
	} {
		documenttest.WantText(t, fmt.Sprint(newSite(t, e).check("WAIVERS", "BENCHMARK").Controls), want)
	}
}
