package main

import (
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// costRow returns the dollars in a row of the AWS guide, for 10, 1,000 and 10,000 gates.
func costRow(t *testing.T, guide, label string) (dollars [3]float64) {
	const cell = ` \**\$([\d,.]+)\** \|`
	found := regexp.MustCompile(`(?m)^\| \**` + regexp.QuoteMeta(label) + `[^|]*\|` + strings.Repeat(cell, 3)).FindStringSubmatch(guide)
	if found == nil {
		t.Fatalf("the cost table has no row %q", label)
	}
	for i, text := range found[1:] {
		dollars[i] = trusttest.Must(strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64))(t)
	}
	return dollars
}

func TestTheCostTableCountsWhatGatesRead(t *testing.T) {
	guide := string(trusttest.Must(os.ReadFile("../../docs/aws.md"))(t))
	var interval time.Duration
	for _, flag := range trusttest.Must(kong.New(&gateRunCmd{}))(t).Model.Flags {
		if flag.Name == "interval" {
			interval = trusttest.Must(time.ParseDuration(flag.Default))(t)
		}
	}
	// A gate reads its head once an interval, less a jitter of up to a tenth.
	const month, pricePerRead = 30 * 24 * time.Hour, 0.40 / 1e6
	perGate := month.Seconds() / (0.95 * interval.Seconds()) * pricePerRead

	for i, gates := range []float64{10, 1000, 10000} {
		if got := costRow(t, guide, "Gates")[i]; math.Abs(got-gates*perGate) > 0.005 {
			t.Errorf("%v gates read for $%.2f, and the table says $%.2f", gates, gates*perGate, got)
		}
		var sum float64
		for _, label := range []string{"Gates", "DynamoDB", "S3", "KMS", "Its secret"} {
			sum += costRow(t, guide, label)[i]
		}
		if got := costRow(t, guide, "Requests")[i]; math.Abs(got-sum) > 0.005 {
			t.Errorf("the rows for %v gates come to $%.2f, and the table says $%.2f", gates, sum, got)
		}
	}
}
