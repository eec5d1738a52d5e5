package aws

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdkhttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// maxObjectBytes keeps one planted object from using up a reader's memory.
const maxObjectBytes = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxObjectBytes>>20)

// S3's answers to a conditional write that lost, and to one that met another in flight.
const (
	codeLost   = "PreconditionFailed"
	codeRacing = "ConditionalRequestConflict"
)

const codeNoKey = "NoSuchKey"

// versioningDelay is for how long after a bucket gains versioning S3 may answer
// NoSuchKey for an object that exists.
const versioningDelay = 15 * time.Minute

type bucket struct {
	client *s3.Client
	name   string
	locked bool // nothing is ever deleted from it

	settings *Settings // of a locked bucket

	// aged is set once a locked bucket has shown an object older than versioningDelay.
	aged *atomic.Bool
}

func (b bucket) Get(ctx context.Context, key string) ([]byte, error) {
	data, _, err := b.get(ctx, key)
	return data, port.About("object", key, err)
}

// get also returns the ETag that a replacement must match, which is nil where the
// key has no current version.
func (b bucket) get(ctx context.Context, key string) (data []byte, etag *string, err error) {
	if err := port.CheckObjectKey(key); err != nil {
		return nil, nil, err
	}
	data, etag, err = b.read(ctx, key, nil)
	if !hasCode(err, codeNoKey) {
		return data, etag, err
	}
	// Object Lock does not stop a delete marker, and one must not hide a revocation.
	if answer, ok := errors.AsType[*sdkhttp.ResponseError](err); ok && b.locked && answer.Response.Header.Get("x-amz-delete-marker") == "true" {
		if data, _, err = b.readListed(ctx, key); err != nil {
			err = fmt.Errorf("a delete marker hides it: %w", err)
		}
		return data, nil, err
	}
	// A bucket that may be new is believed only where its listing agrees.
	if b.locked && !b.aged.Load() {
		if data, etag, err = b.readListed(ctx, key); !errors.Is(err, errNoVersion) {
			return data, etag, err
		}
	}
	return nil, nil, port.ErrNotFound
}

func (b bucket) read(ctx context.Context, key string, version *string) (data []byte, etag *string, err error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key, VersionId: version, ChecksumMode: types.ChecksumModeEnabled})
	if err != nil {
		return nil, nil, err
	}
	defer out.Body.Close()
	if now, ok := middleware.GetServerTime(out.ResultMetadata); ok && b.locked && out.LastModified != nil && now.Sub(*out.LastModified) > versioningDelay {
		b.aged.Store(true)
	}
	size := sdk.ToInt64(out.ContentLength)
	if size > maxObjectBytes {
		return nil, nil, errTooLarge
	}
	// Reading to the end is what makes the SDK compare the checksum.
	body := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(out.Body, maxObjectBytes+1)); err != nil {
		return nil, nil, err
	}
	if body.Len() > maxObjectBytes {
		return nil, nil, errTooLarge
	}
	return body.Bytes(), out.ETag, nil
}

// put writes where the key has that ETag, or for nil where it has no object.
func (b bucket) put(ctx context.Context, key string, data []byte, etag *string) error {
	if len(data) > maxObjectBytes {
		return errTooLarge
	}
	sum := sha256.Sum256(data)
	in := &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: bytes.NewReader(data), IfMatch: etag,
		ChecksumAlgorithm: types.ChecksumAlgorithmSha256, ChecksumSHA256: new(document.Base64.Encode(sum[:])),
	}
	if etag == nil {
		in.IfNoneMatch = new("*")
	}
	if b.locked && isSupporting(key) {
		in.ObjectLockMode, in.ObjectLockRetainUntilDate = types.ObjectLockMode(b.settings.RetentionMode), new(b.settings.lockUntil(time.Now()))
	}
	_, err := b.client.PutObject(ctx, in)
	return err
}

func (b bucket) Create(ctx context.Context, key string, data []byte) error {
	if err := port.CheckObjectKey(key); err != nil {
		return port.About("object", key, err)
	}
	return port.About("object", key, persist(ctx, func() (bool, error) {
		err := b.put(ctx, key, data, nil)
		if !hasCode(err, codeLost) {
			return hasCode(err, codeRacing), err
		}
		// The winner may be this very write, if its reply was lost.
		switch stored, _, readErr := b.get(ctx, key); {
		case errors.Is(readErr, port.ErrNotFound):
			return true, err // it has just expired
		case readErr == nil && !bytes.Equal(stored, data):
			return false, port.ErrConflict
		default:
			return false, readErr
		}
	}))
}

// Update shows change its own result where the reply to a write was lost.
func (b bucket) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	return port.About("object", key, persist(ctx, func() (bool, error) {
		current, etag, err := b.get(ctx, key)
		if err != nil && !errors.Is(err, port.ErrNotFound) {
			return false, err
		}
		next, err := change(current)
		if err != nil || next == nil {
			return false, err
		}
		err = b.put(ctx, key, next, etag)
		return hasCode(err, codeLost, codeRacing, codeNoKey), err
	}))
}
