//go:build stack

package aws_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
	"github.com/rollcall/rollcall/localstack/server"
)

func TestConformance(t *testing.T) {
	cfg := server.Start(t).Config()
	porttest.Run(t, func(t *testing.T) port.Backend { return awstest.Provision(t, cfg).Backend })
}

func TestTampering(t *testing.T) {
	cfg := server.Start(t).Config()
	ctx, s, store := t.Context(), awstest.Provision(t, cfg), s3.NewFromConfig(cfg)
	bucket := &s.Settings.EvidenceBucket

	t.Run("Objects", func(t *testing.T) {
		must(t, s.Objects.Create(ctx, "records/a", []byte("a")), s.Objects.Create(ctx, "records/b", []byte("b")),
			errorOf(store.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: new("records/a")})),
			errorOf(store.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: new("records/b"), Body: strings.NewReader("c"), ChecksumAlgorithm: "SHA256"})))
		var seen []string
		for listed, err := range s.Objects.List(ctx, "records/") {
			must(t, err)
			seen = append(seen, fmt.Sprint(listed))
		}
		wantText(t, strings.Join(seen, ""), "{records/a 1}{records/b 1}")
	})

	t.Run("Locks", func(t *testing.T) {
		now := time.Now().Add(time.Hour) // so that the pass moves the lock that the write sets
		wantFailure(t, s.CheckExtension(ctx, now), "no lock has been extended")
		must(t, s.Objects.Create(ctx, "commits/0", []byte("a")), s.ExtendLocks(ctx, now), s.CheckExtension(ctx, now), s.CheckLock(ctx))
		head := trusttest.Must(store.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: new("commits/0")}))(t)
		if want := now.Add(368 * 24 * time.Hour).Truncate(time.Second); !head.ObjectLockRetainUntilDate.Equal(want) {
			t.Fatalf("locked until %s, want %s", head.ObjectLockRetainUntilDate, want)
		}
		must(t, s.Objects.Create(ctx, "commits/0", []byte("a"))) // it is unchanged
		wantFailure(t, s.CheckExtension(ctx, now.AddDate(0, 0, 181)), "the last pass")
		s.Settings.RetentionDays++
		wantFailure(t, s.CheckLock(ctx), "8 days in GOVERNANCE mode, not 9")

		// The stack becomes a production stack, and locks for longer than the margin so far.
		s.Settings.RetentionMode, s.Settings.RetentionDays = "COMPLIANCE", 400
		must(t, s.ExtendLocks(ctx, now))
		head = trusttest.Must(store.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: new("commits/0")}))(t)
		if want := now.Add(500 * 24 * time.Hour).Truncate(time.Second); !head.ObjectLockRetainUntilDate.Equal(want) {
			t.Fatalf("locked until %s, want %s", head.ObjectLockRetainUntilDate, want)
		}
		s.Settings.RetentionMode, s.Settings.RetentionDays = "GOVERNANCE", 8
	})

	t.Run("ReplayTable", func(t *testing.T) {
		must(t, claim(ctx, s), errorOf(dynamodb.NewFromConfig(cfg).DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: &s.Settings.ReplayTable})))
		wantFailure(t, claim(ctx, s), "replay table")
		awstest.CreateTable(t, cfg, s.Settings.ReplayTable, "pk")
		restarted := trusttest.Must(aws.Open(cfg, s.Settings))(t)
		wantFailure(t, claim(ctx, s), "not the table")
		wantFailure(t, claim(ctx, restarted), "not the table")
		must(t, errorOf(pipeline.New(restarted.Backend, s.Root, "origin").Recover(ctx, "test", "recreated")), claim(ctx, s))
	})
}

// The log has more entry bundles than one call copies.
func TestALongLogMovesInParts(t *testing.T) {
	const size = 65*256 + 3
	cfg := server.Start(t).Config()
	ctx, s := t.Context(), awstest.Provision(t, cfg)
	before := *s.Settings
	before.FormatVersion, before.LogBucket = 1, ""
	old := trusttest.Must(aws.Open(cfg, &before))(t)
	checkpoint := fmt.Appendf(nil, "origin\n%d\n%s=\n\nsignature\n", size, strings.Repeat("A", 43))
	keys, _, err := ledger.TileKeys(checkpoint, 0, size)
	must(t, err, old.Objects.Create(ctx, "ledger/checkpoint", checkpoint), old.MoveLog(ctx),
		fanout.Each(ctx, len(keys), func(ctx context.Context, i int) error { return old.Objects.Create(ctx, keys[i], []byte(keys[i])) }))
	wantFailure(t, old.CheckLogBucket(ctx), "has none")
	wantFailure(t, old.Objects.DeletePartialTiles(ctx, keys[0]), "locked bucket")

	must(t, s.Objects.Update(ctx, "ledger/checkpoint", func(current []byte) ([]byte, error) {
		wantText(t, string(current), string(checkpoint))
		return nil, nil
	}), s.MoveLog(ctx))
	wantFailure(t, s.CheckLogBucket(ctx), "64 entry bundles are done")
	must(t, s.MoveLog(ctx), s.CheckLogBucket(ctx))
	for _, key := range keys {
		wantText(t, string(trusttest.Must(s.Objects.Get(ctx, key))(t)), key)
	}
}
