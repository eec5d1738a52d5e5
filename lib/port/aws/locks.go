package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// A lock runs from the time of writing, so what a record rests on would lose its
// lock before the record does. These prefixes hold all of that: checking the
// newest record takes the log and its deployment's chain from their beginnings.
var supporting = []string{"commits/", "ledger/tile/", "admissions/", "documents/", "contracts/", "roots/", "replay/", "upgrades/"}

const (
	locksPerCall = 500
	passInterval = time.Hour
)

var lockRow = port.RowKey{Partition: "locks", Sort: "pass"}

// lockPass is how far a pass through the supporting objects has come.
type lockPass struct {
	Started document.Time `json:"started"`
	Until   document.Time `json:"until"`          // when the extended locks end
	Since   document.Time `json:"since,omitzero"` // older objects have that lock already
	Prefix  int           `json:"prefix"`
	Key     *string       `json:"key,omitzero"`
	Version *string       `json:"version,omitzero"`
}

func (s *Stack) retention() time.Duration {
	return time.Duration(s.Settings.RetentionDays) * 24 * time.Hour
}

func marginOf(retention time.Duration) time.Duration {
	const longest = 36500 * 24 * time.Hour // that S3 takes
	return min(retention/4, longest-retention)
}

// next starts a pass. Locks go a quarter of the retention beyond the newest
// record's, and all are moved again when half of that margin is left. In between,
// a pass touches only what is new.
func (p lockPass) next(now time.Time, retention time.Duration) lockPass {
	margin := marginOf(retention)
	if p.Until.Instant().Before(now.Add(retention + margin/2)) {
		return lockPass{Started: document.TimeOf(now), Until: document.TimeOf(now.Add(retention + margin).Truncate(time.Second))}
	}
	const clockSkew = 15 * time.Minute // the most that S3 allows
	return lockPass{Started: document.TimeOf(now), Until: p.Until, Since: document.TimeOf(p.Started.Instant().Add(-clockSkew))}
}

// lockPass takes an absent or damaged row for a pass that ended long ago.
func (s *Stack) lockPass(ctx context.Context) (pass lockPass, version int64, err error) {
	found, err := s.Rows.Get(ctx, lockRow)
	if document.Decode(found[lockRow].Value, &pass) != nil || pass.Prefix < 0 {
		pass = lockPass{Prefix: len(supporting)}
	}
	return pass, found[lockRow].Version, err
}

// ExtendLocks keeps what records rest on locked for as long as the newest record.
// Each call looks at no more than 500 objects, and the next goes on from there.
func (s *Stack) ExtendLocks(ctx context.Context, now time.Time) error {
	pass, version, err := s.lockPass(ctx)
	if err != nil {
		return err
	}
	if pass.Until.Instant().After(now.Add(s.retention() + marginOf(s.retention()) + passInterval)) {
		pass = lockPass{Prefix: len(supporting)} // the retention was lowered, and the role may set no such lock
	}
	if pass.Prefix >= len(supporting) {
		if now.Sub(pass.Started.Instant()).Abs() < passInterval {
			return nil
		}
		pass = pass.next(now, s.retention())
	}
	for budget := locksPerCall; budget > 0 && pass.Prefix < len(supporting); {
		seen, err := s.extendPage(ctx, &pass, budget)
		if err != nil {
			return fmt.Errorf("extending locks: %w", err)
		}
		budget -= max(seen, 1)
	}
	value, err := document.Canonical(pass)
	if err == nil {
		err = s.Rows.Swap(ctx, port.Row{RowKey: lockRow, Version: version + 1, Value: value})
	}
	if errors.Is(err, port.ErrConflict) {
		return nil // another call has done the same work
	}
	return err
}

func (s *Stack) extendPage(ctx context.Context, pass *lockPass, limit int) (seen int, err error) {
	page, err := s.evidence.client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{
		Bucket: &s.evidence.name, Prefix: &supporting[pass.Prefix], KeyMarker: pass.Key, VersionIdMarker: pass.Version,
		MaxKeys: new(int32(limit)), //nolint:gosec // at most locksPerCall
	})
	if err != nil {
		return 0, err
	}
	err = inChunks(ctx, page.Versions, 1, func(ctx context.Context, one []types.ObjectVersion) error {
		if sdk.ToTime(one[0].LastModified).Before(pass.Since.Instant()) {
			return nil
		}
		return port.About("object", sdk.ToString(one[0].Key), s.extend(ctx, one[0], pass.Until.Instant()))
	})
	if pass.Key, pass.Version = page.NextKeyMarker, page.NextVersionIdMarker; !sdk.ToBool(page.IsTruncated) {
		pass.Prefix, pass.Key, pass.Version = pass.Prefix+1, nil, nil
	}
	return len(page.Versions) + len(page.DeleteMarkers), err
}

func (s *Stack) extend(ctx context.Context, object types.ObjectVersion, until time.Time) error {
	b := s.evidence
	_, err := b.client.PutObjectRetention(ctx, &s3.PutObjectRetentionInput{
		Bucket: &b.name, Key: object.Key, VersionId: object.VersionId, ChecksumAlgorithm: types.ChecksumAlgorithmSha256,
		Retention: &types.ObjectLockRetention{Mode: types.ObjectLockRetentionMode(s.Settings.RetentionMode), RetainUntilDate: &until},
	})
	if hasCode(err, "AccessDenied", "InvalidRequest") {
		// S3 also answers so where the lock is longer already.
		head, headErr := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: object.Key, VersionId: object.VersionId})
		if headErr == nil && !sdk.ToTime(head.ObjectLockRetainUntilDate).Before(until) {
			return nil
		}
	}
	return err
}
