package aws

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rollcall/rollcall/lib/port"
)

func (b bucket) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return func(yield func(port.Listed, error) bool) {
		if err := port.CheckPrefix(prefix); err != nil {
			yield(port.Listed{}, port.About("prefix", prefix, err))
			return
		}
		versions := map[string]int{}
		pages := s3.NewListObjectVersionsPaginator(b.client, &s3.ListObjectVersionsInput{Bucket: &b.name, Prefix: &prefix})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(port.Listed{}, port.About("prefix", prefix, err))
				return
			}
			for _, version := range page.Versions {
				versions[sdk.ToString(version.Key)]++
			}
			for _, marker := range page.DeleteMarkers {
				versions[sdk.ToString(marker.Key)]++
			}
			keys := slices.Sorted(maps.Keys(versions))
			if pages.HasMorePages() && len(keys) > 0 {
				keys = keys[:len(keys)-1] // its versions may go on in the next page
			}
			for _, key := range keys {
				if !yield(port.Listed{Key: key, Rewrites: versions[key] - 1}, nil) {
					return
				}
				delete(versions, key)
			}
		}
	}
}

var errNoVersion = errors.New("no version lies beneath it")

// readListed returns the newest version that the bucket lists for a key, beneath any delete markers.
func (b bucket) readListed(ctx context.Context, key string) (data []byte, etag *string, err error) {
	page, err := b.client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &b.name, Prefix: &key})
	if err != nil {
		return nil, nil, err
	}
	if len(page.Versions) == 0 || sdk.ToString(page.Versions[0].Key) != key {
		return nil, nil, errNoVersion
	}
	err = persist(ctx, func() (bool, error) {
		data, etag, err = b.read(ctx, key, page.Versions[0].VersionId)
		return hasCode(err, codeNoKey, "NoSuchVersion"), err
	})
	return data, etag, err
}
