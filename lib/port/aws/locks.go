package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// A lock runs from the time of writing, so what a record rests on would lose its
// lock before the record does. These prefixes hold all of that: checking the
// newest record takes the commits and its deployment's chain from their beginnings.
//
// Such an object is written with a lock that lasts a margin beyond the retention. Each
// time half of the margin has gone by, a pass gives all of them the whole margin again.
// Between passes nothing is due, and nothing is listed.
var supporting = []string{"commits/", "admissions/", "documents/", "contracts/", "roots/", "replay/", "upgrades/"}

func isSupporting(key string) bool {
	return slices.ContainsFunc(supporting, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

const (
	locksPerCall = 500
	day          = 24 * time.Hour
)

var lockRow = port.RowKey{Partition: "locks", Sort: "pass"}

// lockPass is how far a pass through the supporting objects has come.
type lockPass struct {
	document.Open `json:"-"` // a stack of format 1 has other members too

	Started document.Time `json:"started"`
	Days    int64         `json:"days,omitzero"` // the retention when it started
	Mode    string        `json:"mode,omitzero"`
	Prefix  int           `json:"prefix"`
	Key     *string       `json:"key,omitzero"`
	Version *string       `json:"version,omitzero"`
}

func (s *Settings) retention() time.Duration { return time.Duration(s.RetentionDays) * day }

// margin must stay within what infra/cdk lets the roles set. A COMPLIANCE lock cannot be undone, so
// it gets only a quarter more. A GOVERNANCE lock can, so even a short one needs only two passes a year.
func (s *Settings) margin() time.Duration {
	const longest = 36500 * day // that S3 takes
	margin := s.retention() / 4
	if s.RetentionMode == string(types.ObjectLockModeGovernance) {
		margin = max(margin, 360*day)
	}
	return min(margin, longest-s.retention())
}

func (s *Settings) lockUntil(now time.Time) time.Time {
	return now.Add(s.retention() + s.margin()).Truncate(time.Second)
}

// passInterval has a floor for the longest retentions, which leave no room for a margin.
func (s *Settings) passInterval() time.Duration {
	return max(s.margin()/2, min(s.retention()/8, 180*day))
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
	set, finished := s.Settings, pass.Prefix >= len(supporting)
	switch changed := pass.Days != set.RetentionDays || pass.Mode != set.RetentionMode; {
	case changed, finished && now.Sub(pass.Started.Instant()).Abs() >= set.passInterval():
		pass = lockPass{Started: document.TimeOf(now), Days: set.RetentionDays, Mode: set.RetentionMode}
	case finished:
		return nil
	}
	for budget := locksPerCall; budget > 0 && pass.Prefix < len(supporting); {
		// The date follows the clock, so however long a pass takes it never lies in the past.
		seen, err := s.extendPage(ctx, &pass, budget, set.lockUntil(now))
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

func (s *Stack) extendPage(ctx context.Context, pass *lockPass, limit int, until time.Time) (seen int, err error) {
	page, err := s.evidence.client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{
		Bucket: &s.evidence.name, Prefix: &supporting[pass.Prefix], KeyMarker: pass.Key, VersionIdMarker: pass.Version,
		MaxKeys: new(int32(limit)), //nolint:gosec // at most locksPerCall
	})
	if err != nil {
		return 0, err
	}
	err = inChunks(ctx, page.Versions, 1, func(ctx context.Context, one []types.ObjectVersion) error {
		return port.About("object", sdk.ToString(one[0].Key), s.extend(ctx, one[0], until))
	})
	if pass.Key, pass.Version = page.NextKeyMarker, page.NextVersionIdMarker; !sdk.ToBool(page.IsTruncated) {
		pass.Prefix, pass.Key, pass.Version = pass.Prefix+1, nil, nil
	}
	return len(page.Versions) + len(page.DeleteMarkers), err
}

func (s *Stack) extend(ctx context.Context, object types.ObjectVersion, until time.Time) error {
	b := s.evidence
	lock := func(mode string) error {
		_, err := b.client.PutObjectRetention(ctx, &s3.PutObjectRetentionInput{
			Bucket: &b.name, Key: object.Key, VersionId: object.VersionId, ChecksumAlgorithm: types.ChecksumAlgorithmSha256,
			Retention: &types.ObjectLockRetention{Mode: types.ObjectLockRetentionMode(mode), RetainUntilDate: &until},
		})
		return err
	}
	refusal := lock(s.Settings.RetentionMode)
	if !hasCode(refusal, "AccessDenied", "InvalidRequest") {
		return refusal
	}
	// S3 also answers so where the lock is longer already, or of another mode.
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: object.Key, VersionId: object.VersionId})
	switch {
	case err != nil:
		return refusal
	case !sdk.ToTime(head.ObjectLockRetainUntilDate).Before(until):
		return nil
	case head.ObjectLockMode != "" && string(head.ObjectLockMode) != s.Settings.RetentionMode:
		// It was written while the stack was a dev stack. Changing its mode takes a bypass, which the bucket denies.
		return lock(string(head.ObjectLockMode))
	default:
		return refusal
	}
}
