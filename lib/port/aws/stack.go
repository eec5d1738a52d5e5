// Package aws implements every port on the resources of a deployed stack.
//
// Opening a stack makes no call, so a role needs only the actions of the methods
// that it uses:
//
//	Signers                 kms:GetPublicKey
//	SignDigest              kms:Sign
//	Objects.Get             s3:GetObject, and s3:ListBucket to be told of an absent key
//	Objects.Create, Update  those, and s3:PutObject; s3:PutObjectRetention too for what ExtendLocks looks after
//	Objects.List            s3:ListBucketVersions
//	DeletePartialTiles      that, s3:GetObject and s3:DeleteObject, in the log bucket
//	MoveLog                 Objects.Get in both buckets, and s3:PutObject in the log bucket
//	Rows.Get, Query         dynamodb:BatchGetItem, dynamodb:Query
//	Rows.Put                dynamodb:BatchWriteItem for version 0, else dynamodb:PutItem
//	Rows.Swap, Delete       dynamodb:PutItem, dynamodb:DeleteItem
//	Replay.Claim            dynamodb:PutItem (in transactions) and dynamodb:DescribeTable;
//	                        Objects.Get under replay/, and Objects.Create of replay/first
//	Queue.Send              sqs:SendMessage
//	Queue.DeadLetters       sqs:GetQueueAttributes
//	Secrets.Get             secretsmanager:GetSecretValue
//	Secrets.Put             secretsmanager:PutSecretValue, secretsmanager:CreateSecret
//	Bus.Put                 events:PutEvents
//	ExtendLocks             s3:ListBucketVersions, s3:PutObjectRetention, s3:GetObjectVersion,
//	                        s3:GetObjectRetention; Rows.Get and Rows.Swap in the partition "locks"
//
// Where a delete marker hides an object, Objects.Get reads the version beneath it.
// Until it has read an object that is 15 minutes old, it also confirms an absence by listing.
// Without s3:ListBucketVersions and s3:GetObjectVersion either is an error.
package aws

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdkhttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// Stack is the adapters of one deployed stack.
type Stack struct {
	port.Backend
	Settings *Settings
	Config   sdk.Config // in the stack's region
	Root     document.Key
	Transit  port.Objects
	Bus      Bus

	evidence bucket
	split    *split // nil in a stack of format 1
	replay   *replay
	queue    queue
}

// LoadConfig finds credentials and a region as the AWS CLI does.
func LoadConfig(ctx context.Context) (sdk.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(
		sdkhttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			// By default a silent connection is waited on for ever.
			t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = 20*time.Second, 4*parallelism
		})),
		config.WithRetryer(func() sdk.Retryer {
			// One large claim on a cold table would use up the default budget of retries.
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.MaxBackoff, o.RateLimiter = 4, 2*time.Second, ratelimit.None
			})
		}))
	if err != nil {
		return cfg, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	return cfg, nil
}

// Open returns the adapters for a stack's settings.
func Open(cfg sdk.Config, s *Settings) (*Stack, error) {
	root, err := s.root()
	if err != nil {
		return nil, err
	}
	cfg.Region = s.Region
	keys, tables := kms.NewFromConfig(cfg), dynamodb.NewFromConfig(cfg)
	buckets := s3.NewFromConfig(cfg, func(o *s3.Options) {
		// Only AWS's own endpoints have a host name for each bucket.
		o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = o.BaseEndpoint != nil, true
	})
	evidence := bucket{client: buckets, name: s.EvidenceBucket, locked: true, aged: new(atomic.Bool), settings: s}
	claims := &replay{client: tables, table: s.ReplayTable, pins: evidence}
	queues := queue{sqs.NewFromConfig(cfg), s.Queues, s.DeadLetterQueues}
	stack := &Stack{
		Backend: port.Backend{
			ContractKeys: &keyring{client: keys, arns: s.ContractKeys},
			LedgerKeys:   &keyring{client: keys, arns: s.LedgerKeys},
			Objects:      evidence,
			Rows:         rows{tables, s.RowsTable},
			Replay:       claims,
			Queue:        queues,
			Secrets:      secrets{secretsmanager.NewFromConfig(cfg), s.SecretPrefix},
		},
		Settings: s, Config: cfg, Root: root,
		Transit:  bucket{client: buckets, name: s.TransitBucket},
		Bus:      Bus{eventbridge.NewFromConfig(cfg), s.EventBus},
		evidence: evidence, replay: claims, queue: queues,
	}
	if s.LogBucket != "" {
		stack.split = &split{evidence: evidence, log: bucket{client: buckets, name: s.LogBucket}}
		stack.Objects = stack.split
	}
	return stack, nil
}
