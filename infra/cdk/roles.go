package cdk

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/jsii-runtime-go"
)

// A deployment's credentials are named by its id, which has 64 digits.
var credentialNames = strings.Repeat("?", 64)

// grantSteps gives each function what it uses. The stack suite fails on a call
// that is not allowed here, and on a right to write that no call needed.
func (r *Rollcall) grantSteps() {
	for _, step := range r.steps() {
		grant(step.Role, r.readPublicKeys(), r.listEvidence(), r.readLog(), r.listTransit())
		allowPrefixes(step.Role)
	}
	grant(r.Materialize.Role,
		sign(r.contractKeys...),
		r.readObjects(everything),
		allow("s3:PutObject", objects(r.EvidenceBucket, admitted...)...),
		r.setLocks(slices.DeleteFunc(slices.Clone(admitted), func(p string) bool { return p == heads })...),
		allow("s3:GetObject", objects(r.transit, "uploads/*")...),
		allow("s3:GetObject s3:PutObject", objects(r.transit, "replies/*", r.Materialize.inbox())...),
		r.readRows(),
		r.writeRows("PutItem", "plans", "pending/*", "refusals"),
		r.writeRows("BatchWriteItem DeleteItem", "resource/*"),
		r.writeRows("BatchWriteItem", r.Materialize.receipts()),
		send(r.Materialize, r.Verify, r.Evidence),
	)
	grant(r.Verify.Role,
		// The log too, since a run carries over from the last when gates let go of a revoked contract.
		r.readObjects(everything),
		r.readRows(),
		allow("s3:PutObject", objects(r.EvidenceBucket, replayPin)...),
		r.setLocks(replayPin),
		allow("s3:GetObject s3:PutObject", objects(r.transit, r.Verify.inbox())...),
		r.writeRows("BatchWriteItem DeleteItem", "runs"),
		allow("dynamodb:PutItem dynamodb:DescribeTable", *r.replay.TableArn()),
		r.writeRows("BatchWriteItem", r.Verify.receipts()),
		r.readSecrets(credentialNames),
		send(r.Evidence),
	)
	grant(r.Evidence.Role,
		sign(r.ledgerKeys...),
		r.readObjects(everything),
		allow("s3:PutObject", objects(r.EvidenceBucket, logged...)...),
		allow("s3:PutObject", objects(r.LogBucket, served...)...),
		allow("s3:DeleteObject", objects(r.LogBucket, partialTiles)...),
		r.setLocks(everything),
		allow("s3:GetObjectRetention", objects(r.EvidenceBucket, everything)...),
		allow("s3:GetObject", objects(r.transit, "inbox/*")...),
		r.readRows(),
		r.writeRows("BatchWriteItem", "ledger/*", "outbox"),
		r.writeRows("PutItem", "ledger/*", "watches", "couriers", "locks"),
		r.writeRows("DeleteItem", "ledger/state", "runs", "refusals", "outbox", r.Materialize.receipts(), r.Verify.receipts()),
		r.readSecrets("webhook"),
		send(r.Materialize, r.Verify, r.Evidence),
		r.putEvents(announcementSource),
		allow("sns:Publish", *r.Topic.TopicArn()),
	)
}

// readObjects includes versions, since a reader looks beneath a delete marker.
func (r *Rollcall) readObjects(patterns ...string) statement {
	return allow("s3:GetObject s3:GetObjectVersion", objects(r.EvidenceBucket, patterns...)...)
}

// Without ListBucket, S3 answers 403 for a key that is merely absent.
func (r *Rollcall) listEvidence() statement {
	return allow("s3:ListBucket s3:ListBucketVersions", *r.EvidenceBucket.BucketArn(), *r.LogBucket.BucketArn())
}

func (r *Rollcall) readLog() statement {
	return allow("s3:GetObject", objects(r.LogBucket, everything)...)
}

func (r *Rollcall) listTransit() statement { return allow("s3:ListBucket", *r.transit.BucketArn()) }

// setLocks is capped at the margin that lib/port/aws adds to the retention, since a lock that is too long cannot be undone.
// GOVERNANCE is allowed in production too, where what a dev stack wrote before its update keeps that mode.
func (r *Rollcall) setLocks(patterns ...string) statement {
	days := r.props.RetentionDays
	margin, modes := days/4, []string{"GOVERNANCE", "COMPLIANCE"}
	if r.props.Stage == Dev {
		margin, modes = max(margin, 360), modes[:1]
	}
	return allow("s3:PutObjectRetention", objects(r.EvidenceBucket, patterns...)...).
		when("NumericLessThanEquals", "s3:object-lock-remaining-retention-days", strconv.Itoa(days+margin+2)).
		when("StringEquals", "s3:object-lock-mode", modes...)
}

func sign(keys ...awskms.Key) statement {
	return allow("kms:Sign", keyARNs(keys...)...).when("StringEquals", "kms:SigningAlgorithm", "ECDSA_SHA_256")
}

func (r *Rollcall) readPublicKeys() statement {
	return allow("kms:GetPublicKey", r.signingKeys()...)
}

func (r *Rollcall) signingKeys() []string {
	return keyARNs(slices.Concat(r.contractKeys, r.ledgerKeys)...)
}

func (r *Rollcall) readRows() statement {
	return allow("dynamodb:BatchGetItem dynamodb:Query", *r.rows.TableArn())
}

func (r *Rollcall) writeRows(actions string, partitions ...string) statement {
	actions = "dynamodb:" + strings.ReplaceAll(actions, " ", " dynamodb:")
	return allow(actions, *r.rows.TableArn()).whenAll("dynamodb:LeadingKeys", partitions...)
}

func (r *Rollcall) readSecrets(name string) statement {
	return allow("secretsmanager:GetSecretValue", r.secrets(name))
}

// secrets ends in a wildcard, since Secrets Manager adds a suffix to each name.
func (r *Rollcall) secrets(name string) string {
	return *r.stack.FormatArn(&awscdk.ArnComponents{
		Service: jsii.String("secretsmanager"), Resource: jsii.String("secret"),
		ResourceName: jsii.String(r.secretPrefix() + name + "*"), ArnFormat: awscdk.ArnFormat_COLON_RESOURCE_NAME,
	})
}

func send(steps ...*Step) statement {
	var queues []string
	for _, step := range steps {
		queues = append(queues, *step.Queue.QueueArn())
	}
	return allow("sqs:SendMessage", queues...)
}

// putEvents binds the source, which a sender otherwise chooses freely.
func (r *Rollcall) putEvents(sources ...string) statement {
	return allow("events:PutEvents", *r.Bus.EventBusArn()).whenAll("events:source", sources...)
}
