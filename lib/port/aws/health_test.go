package aws_test

import (
	"testing"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
)

func TestAMappingCountsOnlyIfItIsThereAndEnabled(t *testing.T) {
	queue := answer{Call: "GetQueueAttributes", Body: `{"Attributes":{"QueueArn":"the-queue"}}`}
	listed := func(mappings string) answer {
		return answer{Call: "GET", Body: `{"EventSourceMappings":[` + mappings + `]}`}
	}
	for mappings, want := range map[string]aws.Mapping{
		`{"UUID":"a","State":"Disabling"}`: {ID: "a"},
		`{"UUID":"a","State":"Enabled","ScalingConfig":{"MaximumConcurrency":5}},{"UUID":"b","State":"Disabled"}`: {ID: "a", Enabled: true, Concurrency: 5},
	} {
		s, fake := scripted(t, queue, listed(mappings))
		if got, err := s.Mapping(t.Context(), port.Verify); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", mappings, got, err)
		}
		wantText(t, fake.Call(1).URL.RawQuery, "EventSourceArn=the-queue")
	}
	s, _ := scripted(t, queue, listed(""), answer{Call: "GET", Body: "{}"})
	wantFailure(t, errorOf(s.Mapping(t.Context(), port.Verify)), "no function reads the queue")
	wantFailure(t, errorOf(s.Concurrency(t.Context())), "no quota")
}
