package readback

import (
	"bytes"
	"encoding/json"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

var quotesNothing = regexp.MustCompile(`^the reply (repeats a member|is not JSON) at byte \d+$|^` + errShape.Error() + `$`)

func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"readback_jwts":["a.b.c", "\u002e\n", null, {"a":[1e9]}, ""]}`), uint8(4))
	f.Add([]byte(`{"readback_jwts":[],"readback_jwts":["a"]}`), uint8(0))
	f.Fuzz(func(t *testing.T, body []byte, limit uint8) {
		var reply Reply
		before := string(body)
		if err := reply.Read(body, int(limit)); err != nil {
			documenttest.WantEqual(t, "quotes nothing: "+err.Error(), quotesNothing.MatchString(err.Error()), true)
			return
		}
		documenttest.WantEqual(t, "the body afterwards", string(body), before)
		var members map[string][]any
		dec := json.NewDecoder(bytes.NewReader(body))
		dec.UseNumber()
		documenttest.WantError(t, dec.Decode(&members), "")
		documenttest.WantEqual(t, "one value of one member", json.Valid(body) && len(members) == 1, true)
		wantItems(t, &reply, members["readback_jwts"], int(limit))
	})
}

func wantItems(t *testing.T, reply *Reply, items []any, limit int) {
	t.Helper()
	kept := min(len(items), limit)
	documenttest.WantEqual(t, "kept and surplus", []int{len(reply.tokens), reply.surplus}, []int{kept, len(items) - kept})
	for i, token := range reply.tokens {
		text, _ := items[i].(string)
		documenttest.WantEqual(t, "a token", string(token), text)
	}
}

func TestAReplyIsReadWholeOrNotAtAll(t *testing.T) {
	lists := rapid.SliceOfN(rapid.OneOf(rapid.String().AsAny(), rapid.Float64().AsAny(), rapid.SliceOf(rapid.String()).AsAny()), 1, 12)
	for seed := range 300 {
		items, limit := lists.Example(seed), seed%12
		body, err := json.MarshalIndent(map[string]any{"readback_jwts": items}, "", " \t"[:seed%3])
		var reply Reply
		if err != nil || reply.Read(body, limit) != nil || new(Reply).Read(body[:seed*len(body)/300], limit) == nil {
			t.Fatalf("seed %d: want %s to be read, and no part of it; %v", seed, body, err)
		}
		wantItems(t, &reply, items, limit)
	}
}
