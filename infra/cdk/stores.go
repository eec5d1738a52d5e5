package cdk

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/jsii-runtime-go"
)

// What lies where in the evidence bucket.
var (
	published = []string{heads, "admissions/*", "documents/*", "contracts/*", "roots/*"}
	admitted  = append([]string{"upgrades/*"}, published...) // all that materialize writes
	logged    = []string{"records/*", "commits/*", "checkpoints/*"}
)

// What lies in the log bucket. "moved" says how much of an older stack's log has been copied there.
var (
	served   = []string{"ledger/*", "moved"}
	replaced = []string{"ledger/checkpoint", "moved"}
)

const (
	heads        = "heads/*"
	partialTiles = "ledger/tile/*.p/*"
	replayPin    = "replay/first"
	everything   = "*"
)

// A message may wait 4 days, and 14 more as a dead letter, for what it points to.
const transitDays = 30

func (r *Rollcall) retention() awss3.ObjectLockRetention {
	period := awscdk.Duration_Days(jsii.Number(r.props.RetentionDays))
	if r.props.Stage == Dev {
		return awss3.ObjectLockRetention_Governance(period)
	}
	return awss3.ObjectLockRetention_Compliance(period)
}

func (r *Rollcall) addBuckets() {
	r.EvidenceBucket = r.newBucket("EvidenceBucket", awss3.BucketProps{
		Versioned: jsii.Bool(true), ObjectLockEnabled: jsii.Bool(true), ObjectLockDefaultRetention: r.retention(),
	})
	r.guardEvidence()
	// It has no versions, since S3 throttles a bucket in which one key has millions.
	r.LogBucket = r.newBucket("LogBucket", awss3.BucketProps{})
	r.guardLog()
	r.transit = r.newBucket("TransitBucket", awss3.BucketProps{
		LifecycleRules: &[]*awss3.LifecycleRule{{Expiration: awscdk.Duration_Days(jsii.Number(transitDays))}},
	})
	// Evidence believes a record for where it lies.
	for _, step := range []*Step{r.Materialize, r.Verify} {
		r.transit.AddToResourcePolicy(deny("s3:PutObject", objects(r.transit, step.inbox())...).toAllBut(step))
	}
	r.transit.AddToResourcePolicy(deny("s3:PutObject", objects(r.transit, "replies/*")...).toAllBut(r.Materialize))
}

// newBucket uses S3's own keys, since a lost KMS key would lose even locked objects.
func (r *Rollcall) newBucket(id string, props awss3.BucketProps) awss3.Bucket {
	props.Encryption, props.EnforceSSL = awss3.BucketEncryption_S3_MANAGED, jsii.Bool(true)
	props.BlockPublicAccess, props.RemovalPolicy = awss3.BlockPublicAccess_BLOCK_ALL(), r.removal()
	bucket := awss3.NewBucket(r.Construct, &id, &props)
	bucket.Policy().ApplyRemovalPolicy(r.removal())
	suppress(bucket, "S1", "The ledger records every write that matters. Server access logs are best-effort; use CloudTrail data events to log reads.")
	return bucket
}

// guardEvidence stops what Object Lock does not: delete markers and later versions.
func (r *Rollcall) guardEvidence() {
	bucket := r.EvidenceBucket
	all := objects(bucket, everything)
	bucket.AddToResourcePolicy(deny("s3:DeleteObject s3:DeleteObjectVersion s3:BypassGovernanceRetention s3:ReplicateObject s3:ReplicateDelete", all...).toAnyone())
	bucket.AddToResourcePolicy(deny("s3:PutLifecycleConfiguration", *bucket.BucketArn()).toAnyone())

	replaceOnly(bucket, heads)
	// An older stack's log stays here as it was left, and is read until it has been copied.
	bucket.AddToResourcePolicy(deny("s3:PutObject", objects(bucket, "ledger/*")...).toAnyone())

	// Commits are unsigned, so whoever could create one could add to the log.
	bucket.AddToResourcePolicy(deny("s3:PutObject", objects(bucket, admitted...)...).toAllBut(r.Materialize))
	bucket.AddToResourcePolicy(deny("s3:PutObject", objects(bucket, logged...)...).toAllBut(r.Evidence))
	bucket.AddToResourcePolicy(deny("s3:PutObject", objects(bucket, replayPin)...).toAllBut(r.Verify))
}

// guardLog lets evidence alone write, and delete nothing but partial tiles.
func (r *Rollcall) guardLog() {
	bucket := r.LogBucket
	all := objects(bucket, everything)
	bucket.AddToResourcePolicy(deny("s3:PutObject s3:DeleteObject", all...).toAllBut(r.Evidence))
	bucket.AddToResourcePolicy(deny("s3:DeleteObject").allBut(objects(bucket, partialTiles)...).toAnyone())
	bucket.AddToResourcePolicy(deny("s3:DeleteObjectVersion s3:ReplicateObject s3:ReplicateDelete", all...).toAnyone())
	bucket.AddToResourcePolicy(deny("s3:PutLifecycleConfiguration s3:PutBucketVersioning", *bucket.BucketArn()).toAnyone())
	replaceOnly(bucket, replaced...)
}

// replaceOnly makes every write conditional, and all but those of some keys create-only.
func replaceOnly(bucket awss3.Bucket, patterns ...string) {
	bucket.AddToResourcePolicy(deny("s3:PutObject", objects(bucket, everything)...).when("Null", "s3:if-none-match", "true").when("Null", "s3:if-match", "true").toAnyone())
	bucket.AddToResourcePolicy(deny("s3:PutObject").when("Null", "s3:if-none-match", "true").allBut(objects(bucket, patterns...)...).toAnyone())
}

func (r *Rollcall) addTables() {
	r.rows = r.newTable("RowsTable", awsdynamodb.TableProps{SortKey: stringKey("sk")})
	r.replay = r.newTable("ReplayTable", awsdynamodb.TableProps{TimeToLiveAttribute: jsii.String("expires_at")})
}

func (r *Rollcall) newTable(id string, props awsdynamodb.TableProps) awsdynamodb.Table {
	props.PartitionKey, props.BillingMode = stringKey("pk"), awsdynamodb.BillingMode_PAY_PER_REQUEST
	props.PointInTimeRecoverySpecification = &awsdynamodb.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: jsii.Bool(true)}
	props.DeletionProtection, props.RemovalPolicy = jsii.Bool(r.props.Stage == Production), r.removal()
	return awsdynamodb.NewTable(r.Construct, &id, &props)
}

func stringKey(name string) *awsdynamodb.Attribute {
	return &awsdynamodb.Attribute{Name: &name, Type: awsdynamodb.AttributeType_STRING}
}
