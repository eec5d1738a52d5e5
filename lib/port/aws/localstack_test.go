//go:build stack

package aws_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"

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
		now := time.Now()
		wantFailure(t, s.CheckExtension(ctx, now), "no lock has been extended")
		must(t, s.Objects.Create(ctx, "commits/0", []byte("a")), s.ExtendLocks(ctx, now), s.CheckExtension(ctx, now), s.CheckLock(ctx))
		head := trusttest.Must(store.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: new("commits/0")}))(t)
		if want := now.Add(10 * 24 * time.Hour).Truncate(time.Second); !head.ObjectLockRetainUntilDate.Equal(want) {
			t.Fatalf("locked until %s, want %s", head.ObjectLockRetainUntilDate, want)
		}
		must(t, s.Objects.Create(ctx, "commits/0", []byte("a"))) // it is unchanged
		wantFailure(t, s.CheckExtension(ctx, now.Add(25*time.Hour)), "the last pass")
		s.Settings.RetentionDays++
		wantFailure(t, s.CheckLock(ctx), "8 days in GOVERNANCE mode, not 9")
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
