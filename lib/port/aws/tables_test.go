package aws_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
)

const transact = "TransactWriteItems"

var (
	applied = answer{Call: transact, Body: "{}"}
	twoIDs  = []port.ReplayID{{1}, {2}}
)

func cancelled(codes ...string) answer {
	return answer{Call: transact, Status: 400, Body: `{"__type":"TransactionCanceledException","CancellationReasons":[{"Code":"` + strings.Join(codes, `"},{"Code":"`) + `"}]}`}
}

func table(id string) answer {
	return answer{Call: "DescribeTable", Body: `{"Table":{"TableId":"` + id + `","CreationDateTime":1000}}`}
}

func claim(ctx context.Context, s *aws.Stack) error {
	return s.Replay.Claim(ctx, "run", twoIDs, time.Unix(5000, 5))
}

func TestClaimOutlastsConflictsThrottlesAndLostReplies(t *testing.T) {
	s, fake := scripted(t,
		cancelled("None", "TransactionConflict"), cancelled("ThrottlingError", "None"), cancelled("ProvisionedThroughputExceeded", "None"),
		answer{Call: transact, Lost: true}, jsonError(transact, "TransactionInProgressException"), applied,
		table("one"), stored("replay one"))
	must(t, claim(t.Context(), s))
	wantText(t, fake.Call(5).Text, "attribute_not_exists(pk) OR claimed_by = :mine", `":mine":{"S":"run"}`, `"expires_at":{"N":"5001"}`)
}

func TestOnlyAFailedConditionIsAReplay(t *testing.T) {
	s, _ := scripted(t, cancelled("TransactionConflict", "ConditionalCheckFailed"),
		cancelled("None", "ValidationError"), cancelled("ConditionalCheckFailed"), jsonError(transact, "ResourceNotFoundException"))
	err := claim(t.Context(), s)
	if replay, ok := errors.AsType[*port.ReplayError](err); !ok || !slices.Equal(replay.Taken, twoIDs[1:]) {
		t.Fatalf("got %v, want a replay of the second id", err)
	}
	for _, cause := range []string{"TransactionCanceled", "TransactionCanceled", "ResourceNotFound"} {
		wantFailure(t, claim(t.Context(), s), cause)
	}
}

func TestTheReplayTableIsPinned(t *testing.T) {
	s, fake := scripted(t,
		table("one"), noKey, versions(), // looking pins nothing
		applied, table("one"), noKey, versions(), answer{Call: "PUT"},
		applied, table("one"),
		applied, table("two"), stored("replay one"), noKey, versions(),
		applied, table("two"), s3Error("GET", 403, "AccessDenied"),
		applied, jsonError("DescribeTable", "AccessDeniedException"))
	must(t, s.Replay.Claim(t.Context(), "doctor", nil, time.Now()), claim(t.Context(), s), claim(t.Context(), s))
	wantText(t, fake.Call(7).URL.Path+" "+fake.Call(7).Text, "-evidence/replay/first replay one")
	for _, cause := range []string{"not the table", "AccessDenied", "AccessDenied"} {
		wantFailure(t, claim(t.Context(), s), cause)
	}
}

func TestANewReplayTableNeedsItsOwnRecovery(t *testing.T) {
	s, fake := scripted(t, applied, table("two"), stored("replay one"), noKey, versions(), applied, table("two"), stored("replay one"), stored("{}"),
		applied, table("three"), stored("replay one"), noKey, versions())
	first, _ := errors.AsType[*port.LossError](claim(t.Context(), s))
	must(t, claim(t.Context(), s))
	wantText(t, fake.Call(8).URL.Path, first.Key)
	if second, _ := errors.AsType[*port.LossError](claim(t.Context(), s)); second.Key == first.Key {
		t.Errorf("two tables share the recovery %s", first.Key)
	}
}

func TestUnprocessedItemsAreSentAgain(t *testing.T) {
	const a, b = `{"pk":{"S":"p"},"sk":{"S":"a"},"version":{"N":"0"}}`, `{"pk":{"S":"p"},"sk":{"S":"b"},"version":{"N":"0"}}`
	s, fake := scripted(t,
		answer{Call: "BatchWriteItem", Body: `{"UnprocessedItems":{"rows":[{"PutRequest":{"Item":` + b + `}}]}}`},
		answer{Call: "BatchWriteItem", Body: `{}`},
		answer{Call: "BatchGetItem", Body: `{"Responses":{"rows":[` + a + `]},"UnprocessedKeys":{"rows":{"Keys":[{"pk":{"S":"p"},"sk":{"S":"b"}}]}}}`},
		answer{Call: "BatchGetItem", Body: `{"Responses":{"rows":[` + b + `]}}`})
	keys := []port.RowKey{{Partition: "p", Sort: "a"}, {Partition: "p", Sort: "b"}}
	must(t, s.Rows.Put(t.Context(), port.Row{RowKey: keys[0]}, port.Row{RowKey: keys[1]}))
	if found, err := s.Rows.Get(t.Context(), keys...); err != nil || len(found) != 2 {
		t.Fatalf("found %v: %v", found, err)
	}
	wantText(t, fake.Call(1).Text, `"sk":{"S":"b"}`)
	wantText(t, fake.Call(3).Text, `"sk":{"S":"b"}`, `"ConsistentRead":true`)
}

func TestQueryGoesPastAnEmptyPage(t *testing.T) {
	s, fake := scripted(t, answer{Call: "Query", Body: `{"Items":[],"LastEvaluatedKey":{"pk":{"S":"p"},"sk":{"S":"a"}}}`},
		answer{Call: "Query", Body: `{"Items":[{"pk":{"S":"p"},"sk":{"S":"b"}}]}`})
	for _, err := range s.Rows.Query(t.Context(), port.Range{Partition: "p"}) {
		wantFailure(t, err, "has no version")
	}
	wantText(t, fake.Call(1).Text, `"ExclusiveStartKey"`, `"ConsistentRead":true`)
}

func TestASwapWhoseReplyIsLostIsNoConflict(t *testing.T) {
	lost := answer{Call: "PutItem", Lost: true}
	s, fake := scripted(t, lost, answer{Call: "PutItem", Body: "{}"}, lost, jsonError("PutItem", "ConditionalCheckFailedException"))
	row := port.Row{RowKey: port.RowKey{Partition: "p", Sort: "a"}, Version: 2}
	must(t, s.Rows.Swap(t.Context(), row))
	mark := regexp.MustCompile(`"swap_id":(\{.*?\})`).FindStringSubmatch(fake.Call(0).Text)[1]
	wantText(t, fake.Call(1).Text, "OR swap_id = :mine", `":mine":`+mark)

	wantFailure(t, s.Rows.Swap(t.Context(), row), "may have been applied")
	if strings.Contains(fake.Call(2).Text, mark) {
		t.Fatal("two swaps share a mark")
	}
}
