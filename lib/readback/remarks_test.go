package readback_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/readback"
)

func TestRemarksThatCannotBeReadAreAnErrorThatQuotesNothing(t *testing.T) {
	tooMany := strings.TrimSuffix(strings.Repeat(`"a:1",`, readback.MaxSilent+1), ",")
	for _, header := range []http.Header{
		{readback.FormatHeader: {"secret"}},
		{readback.FormatHeader: {"0"}},
		{readback.RemarksHeader: {"secret"}},
		{readback.RemarksHeader: {`{"silent_addresses":null}`}},
		{readback.RemarksHeader: {`{"silent_addresses":["secret"]}`}},
		{readback.RemarksHeader: {`{"silent_addresses":[` + tooMany + `]}`}},
		{readback.RemarksHeader: {`{"expires":{"gate_certificate":"secret"}}`}},
		{readback.RemarksHeader: {`{"lowest_gate_format":-1}`}},
	} {
		if _, err := readback.ReadRemarks(header); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %v", header, err)
		}
	}
}

func TestRemarksOfALaterVersionAreReadAsFarAsTheyAreKnown(t *testing.T) {
	got, err := readback.ReadRemarks(http.Header{
		readback.FormatHeader: {"9"}, readback.RemarksHeader: {`{"new":1,"expires":{"policy":"2027-01-01T00:00:00Z"}}`},
	})
	if err != nil || got.Format != 9 || len(got.Expires) > 0 || got.Silent != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnyAddressesThatACollectorNotesCanBeRead(t *testing.T) {
	var remarks readback.Remarks
	for range 2 * readback.MaxSilent {
		remarks.NoteSilence(strings.Repeat("é \n", 200) + ":1")
	}
	header := http.Header{}
	remarks.Write(header)
	if got, err := readback.ReadRemarks(header); err != nil || len(got.Silent) != readback.MaxSilent || len(header.Get(readback.RemarksHeader)) > 32<<10 {
		t.Errorf("got %d addresses, %v", len(got.Silent), err)
	}
}
