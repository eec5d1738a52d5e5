// Package awstest makes a stack's resources on LocalStack, and fakes what LocalStack cannot do.
package awstest

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tables "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	keys "github.com/aws/aws-sdk-go-v2/service/kms/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	buckets "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
	"github.com/rollcall/rollcall/localstack/server"
)

// Settings names resources that do not exist yet.
func Settings(t testing.TB) *aws.Settings {
	name := "t" + strings.ToLower(rand.Text()[:12])
	root := trusttest.Must(document.GenerateKey(document.P256, ""))(t)
	s := &aws.Settings{
		FormatVersion: aws.SettingsVersion, Stage: "dev", Region: server.Region, LedgerOrigin: "rollcall/" + name,
		RootKey:        trusttest.Must(document.Canonical(root.Key().JWK()))(t),
		EvidenceBucket: name + "-evidence", LogBucket: name + "-log", TransitBucket: name + "-transit",
		RowsTable: name + "-rows", ReplayTable: name + "-replay",
		ContractKeys: []string{"contract"}, LedgerKeys: []string{"ledger"},
		Queues: map[port.Topic]string{}, DeadLetterQueues: map[port.Topic]string{},
		EventBus: name, TopicARN: ARN("sns", name), SecretPrefix: name + "/", RetentionMode: "GOVERNANCE", RetentionDays: 8,
	}
	for _, topic := range port.Topics {
		s.Queues[topic], s.DeadLetterQueues[topic] = name+"-"+string(topic), name+"-dead-"+string(topic)
	}
	return s
}

// ARN names a resource in the stand-in's account.
func ARN(service, name string) string {
	return strings.Join([]string{"arn:aws", service, server.Region, server.Account, name}, ":")
}

// Provision makes a new stack's keys, buckets, tables and queues.
func Provision(t testing.TB, cfg sdk.Config) *aws.Stack {
	t.Helper()
	ctx, s := t.Context(), Settings(t)
	s.ContractKeys, s.LedgerKeys = []string{CreateKey(t, cfg)}, []string{CreateKey(t, cfg)}
	CreateTable(t, cfg, s.RowsTable, "pk", "sk")
	CreateTable(t, cfg, s.ReplayTable, "pk")

	store := s3.NewFromConfig(cfg)
	trusttest.Must(store.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &s.LogBucket}))(t)
	trusttest.Must(store.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &s.TransitBucket}))(t)
	trusttest.Must(store.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &s.EvidenceBucket, ObjectLockEnabledForBucket: new(true)}))(t)
	trusttest.Must(store.PutObjectLockConfiguration(ctx, &s3.PutObjectLockConfigurationInput{
		Bucket: &s.EvidenceBucket, ObjectLockConfiguration: &buckets.ObjectLockConfiguration{
			ObjectLockEnabled: buckets.ObjectLockEnabledEnabled,
			Rule:              &buckets.ObjectLockRule{DefaultRetention: &buckets.DefaultRetention{Mode: "GOVERNANCE", Days: new(int32(8))}},
		},
	}))(t)

	queues := sqs.NewFromConfig(cfg)
	for _, topic := range port.Topics {
		dead := s.DeadLetterQueues[topic]
		s.DeadLetterQueues[topic] = *trusttest.Must(queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &dead}))(t).QueueUrl
		s.Queues[topic] = *trusttest.Must(queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new(s.Queues[topic]), Attributes: map[string]string{
			"RedrivePolicy": fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, ARN("sqs", dead), port.MaxDeliveries),
		}}))(t).QueueUrl
	}
	return trusttest.Must(aws.Open(cfg, s))(t)
}

// CreateKey returns the ARN of a new signing key.
func CreateKey(t testing.TB, cfg sdk.Config) string {
	in := &kms.CreateKeyInput{KeySpec: keys.KeySpecEccNistP256, KeyUsage: keys.KeyUsageTypeSignVerify}
	return *trusttest.Must(kms.NewFromConfig(cfg).CreateKey(t.Context(), in))(t).KeyMetadata.Arn
}

// CreateTable makes a table with a partition key, and perhaps a sort key.
func CreateTable(t testing.TB, cfg sdk.Config, name string, keyNames ...string) {
	in := &dynamodb.CreateTableInput{TableName: &name, BillingMode: tables.BillingModePayPerRequest}
	for i, key := range keyNames {
		in.KeySchema = append(in.KeySchema, tables.KeySchemaElement{AttributeName: &key, KeyType: []tables.KeyType{"HASH", "RANGE"}[i]})
		in.AttributeDefinitions = append(in.AttributeDefinitions, tables.AttributeDefinition{AttributeName: &key, AttributeType: "S"})
	}
	trusttest.Must(dynamodb.NewFromConfig(cfg).CreateTable(t.Context(), in))(t)
}
