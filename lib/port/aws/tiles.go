package aws

import (
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rollcall/rollcall/lib/port"
)

// DeletePartialTiles needs one request, since a tile has at most 255 of them.
func (b bucket) DeletePartialTiles(ctx context.Context, key string) error {
	if b.locked {
		return port.About("object", key, fmt.Errorf("nothing can be deleted from the locked bucket %s", b.name))
	}
	partials, err := port.PartialTiles(ctx, b, key)
	if len(partials) == 0 {
		return err
	}
	doomed := make([]types.ObjectIdentifier, len(partials))
	for i := range partials {
		doomed[i].Key = &partials[i]
	}
	out, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.name, Delete: &types.Delete{Objects: doomed, Quiet: new(true)}})
	if err == nil && len(out.Errors) > 0 { // S3 reports each refusal inside a success
		first := out.Errors[0]
		err = fmt.Errorf("%d partial tiles were not deleted: %s: %s", len(out.Errors), sdk.ToString(first.Key), sdk.ToString(first.Code))
	}
	return port.About("object", key, err)
}
