package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tables "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	keys "github.com/aws/aws-sdk-go-v2/service/kms/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	queues "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/rollcall/rollcall/lib/port"
)

// IsDenied reports whether AWS refused a call for want of permission.
func IsDenied(err error) bool { return hasCode(err, "AccessDenied", "AccessDeniedException") }

// CheckLock refuses a bucket that locks new objects less firmly than the settings
// say. It needs s3:GetBucketObjectLockConfiguration.
func (s *Stack) CheckLock(ctx context.Context) error {
	out, err := s.evidence.client.GetObjectLockConfiguration(ctx, &s3.GetObjectLockConfigurationInput{Bucket: &s.evidence.name})
	if err != nil && !hasCode(err, "ObjectLockConfigurationNotFoundError") {
		return err
	}
	if err != nil || out.ObjectLockConfiguration == nil || out.ObjectLockConfiguration.Rule == nil || out.ObjectLockConfiguration.Rule.DefaultRetention == nil {
		return errors.New("the evidence bucket does not lock new objects")
	}
	rule := out.ObjectLockConfiguration.Rule.DefaultRetention
	days := int64(cmp.Or(sdk.ToInt32(rule.Days), 365*sdk.ToInt32(rule.Years)))
	if string(rule.Mode) != s.Settings.RetentionMode || days < s.Settings.RetentionDays {
		return fmt.Errorf("the evidence bucket locks for %d days in %s mode, not %d in %s", days, rule.Mode, s.Settings.RetentionDays, s.Settings.RetentionMode)
	}
	return nil
}

// CheckExtension refuses a stack in which ExtendLocks has stopped, or cannot finish a pass before the next is due.
func (s *Stack) CheckExtension(ctx context.Context, now time.Time) error {
	switch pass, _, err := s.lockPass(ctx); {
	case err != nil:
		return err
	case pass.Started == "":
		return errors.New("no lock has been extended yet")
	case now.Sub(pass.Started.Instant()) > s.Settings.passInterval()+time.Hour:
		return fmt.Errorf("the last pass to extend locks began at %s", pass.Started)
	default:
		return nil
	}
}

// CheckExpiry refuses a replay table that would grow for ever. It needs
// dynamodb:DescribeTimeToLive.
func (s *Stack) CheckExpiry(ctx context.Context) error {
	out, err := s.replay.client.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &s.replay.table})
	if err != nil {
		return err
	}
	if ttl := out.TimeToLiveDescription; ttl == nil || ttl.TimeToLiveStatus != tables.TimeToLiveStatusEnabled || sdk.ToString(ttl.AttributeName) != "expires_at" {
		return errors.New("the replay table has no time to live on expires_at")
	}
	return nil
}

// CheckQueue refuses a step's queue that is missing or keeps no dead letters.
func (s *Stack) CheckQueue(ctx context.Context, topic port.Topic) error {
	redrive, err := s.queue.attribute(ctx, s.queue.urls[topic], queues.QueueAttributeNameRedrivePolicy)
	if err == nil && redrive == "" {
		return errors.New("it has no dead-letter queue, so a message that fails is lost when it expires")
	}
	return err
}

// CheckKeys refuses a contract or ledger key that is not enabled. It needs kms:DescribeKey.
func (s *Stack) CheckKeys(ctx context.Context) error {
	client := kms.NewFromConfig(s.Config)
	for _, id := range slices.Concat(s.Settings.ContractKeys, s.Settings.LedgerKeys) {
		out, err := client.DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &id})
		if err != nil {
			return port.About("KMS key", id, err)
		}
		if state := cmp.Or(out.KeyMetadata, &keys.KeyMetadata{}).KeyState; state != keys.KeyStateEnabled {
			return fmt.Errorf("the KMS key %s is in the state %s", id, state)
		}
	}
	return nil
}

// ErrDeleted is the fault of a secret that can be restored, and until then neither read nor set.
var ErrDeleted = errors.New("it has been deleted, and can still be restored")

// CheckSecret wraps port.ErrNotFound or ErrDeleted for a secret that is gone. It
// needs secretsmanager:DescribeSecret, which shows no value.
func (s *Stack) CheckSecret(ctx context.Context, name string) error {
	out, err := secretsmanager.NewFromConfig(s.Config).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: new(s.Settings.SecretPrefix + name)})
	if hasCode(err, codeNoResource) {
		err = port.ErrNotFound
	} else if err == nil && out.DeletedDate != nil {
		err = ErrDeleted
	}
	return port.About("secret", name, err)
}

// Mapping is what hands a queue's messages to its function.
type Mapping struct {
	ID          string
	Enabled     bool
	Concurrency int // 0 where it has no cap
}

// Mapping returns that of a step's queue, or an enabled one if there are several. It
// needs sqs:GetQueueAttributes and lambda:ListEventSourceMappings.
func (s *Stack) Mapping(ctx context.Context, topic port.Topic) (m Mapping, err error) {
	source, err := s.queue.attribute(ctx, s.queue.urls[topic], queues.QueueAttributeNameQueueArn)
	if err != nil {
		return m, err
	}
	out, err := lambda.NewFromConfig(s.Config).ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{EventSourceArn: &source})
	if err != nil {
		return m, err
	}
	if len(out.EventSourceMappings) == 0 {
		return m, errors.New("there is none, so no function reads the queue")
	}
	for _, listed := range out.EventSourceMappings {
		m = Mapping{ID: sdk.ToString(listed.UUID), Enabled: slices.Contains([]string{"Enabled", "Enabling", "Updating"}, sdk.ToString(listed.State))}
		if listed.ScalingConfig != nil {
			m.Concurrency = int(sdk.ToInt32(listed.ScalingConfig.MaximumConcurrency))
		}
		if m.Enabled {
			break
		}
	}
	return m, nil
}

// Concurrency returns how many functions the account may run at once, less what is
// reserved for some. It needs lambda:GetAccountSettings.
func (s *Stack) Concurrency(ctx context.Context) (int, error) {
	out, err := lambda.NewFromConfig(s.Config).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err != nil {
		return 0, err
	}
	if out.AccountLimit == nil || out.AccountLimit.UnreservedConcurrentExecutions == nil {
		return 0, errors.New("the account's settings state no quota")
	}
	return int(*out.AccountLimit.UnreservedConcurrentExecutions), nil
}
