package porttest

import (
	"context"
	"iter"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// Call is one call of a port.
type Call struct {
	// Method is the interface and method, such as "Objects.Create".
	Method string

	// Key is the object key or prefix, secret name, topic or claim's owner. For
	// keyrings and signers it is "contract" or "ledger". For rows it is the first
	// row's "partition/sort", or a query's partition.
	Key string

	// Write says that the call may change the store. Queue.Receive does.
	Write bool
}

// Intercept passes every call of b through around, whose result the caller gets.
// around may be called concurrently. It applies the call by calling do, so it can
// count a call, delay it, lose it, or apply it and report a failure.
//
// A List or Query is one call, made when the loop starts. Its do reads every
// item, and an error from around is yielded after the items that were read.
func Intercept(b port.Backend, around func(call Call, do func() error) error) port.Backend {
	return port.Backend{
		ContractKeys: keyring{b.ContractKeys, around, "contract"},
		LedgerKeys:   keyring{b.LedgerKeys, around, "ledger"},
		Objects:      objects{b.Objects, around},
		Rows:         rows{b.Rows, around},
		Replay:       replay{b.Replay, around},
		Queue:        queue{b.Queue, around},
		Secrets:      secrets{b.Secrets, around},
	}
}

type interceptor func(Call, func() error) error

// result withholds the value of a call that is reported as failed.
func result[T any](around interceptor, call Call, do func() (T, error)) (T, error) {
	var value, none T
	if err := around(call, func() (err error) { value, err = do(); return err }); err != nil {
		return none, err
	}
	return value, nil
}

// sequence keeps the caller's loop body outside around, which may hold a lock.
func sequence[T any](around interceptor, call Call, source iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var items []T
		err := around(call, func() error {
			items = nil
			for item, err := range source {
				if err != nil {
					return err
				}
				items = append(items, item)
			}
			return nil
		})
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}

type keyring struct {
	inner   port.Keyring
	around  interceptor
	purpose string
}

func (k keyring) Signers(ctx context.Context) ([]port.Signer, error) {
	inner, err := result(k.around, Call{"Keyring.Signers", k.purpose, false}, func() ([]port.Signer, error) { return k.inner.Signers(ctx) })
	var signers []port.Signer
	for _, s := range inner {
		signers = append(signers, signer{s, k})
	}
	return signers, err
}

type signer struct {
	port.Signer
	ring keyring
}

func (s signer) SignDigest(ctx context.Context, digest [32]byte) ([]byte, error) {
	return result(s.ring.around, Call{"Signer.SignDigest", s.ring.purpose, false}, func() ([]byte, error) { return s.Signer.SignDigest(ctx, digest) })
}

type secrets struct {
	inner  port.Secrets
	around interceptor
}

func (s secrets) Get(ctx context.Context, name string) ([]byte, error) {
	return result(s.around, Call{"Secrets.Get", name, false}, func() ([]byte, error) { return s.inner.Get(ctx, name) })
}

func (s secrets) Put(ctx context.Context, name string, value []byte) error {
	return s.around(Call{"Secrets.Put", name, true}, func() error { return s.inner.Put(ctx, name, value) })
}

type objects struct {
	inner  port.Objects
	around interceptor
}

func (o objects) Get(ctx context.Context, key string) ([]byte, error) {
	return result(o.around, Call{"Objects.Get", key, false}, func() ([]byte, error) { return o.inner.Get(ctx, key) })
}

func (o objects) Create(ctx context.Context, key string, data []byte) error {
	return o.around(Call{"Objects.Create", key, true}, func() error { return o.inner.Create(ctx, key, data) })
}

func (o objects) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	return o.around(Call{"Objects.Update", key, true}, func() error { return o.inner.Update(ctx, key, change) })
}

func (o objects) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return sequence(o.around, Call{"Objects.List", prefix, false}, o.inner.List(ctx, prefix))
}

func (o objects) DeletePartialTiles(ctx context.Context, key string) error {
	return o.around(Call{"Objects.DeletePartialTiles", key, true}, func() error { return o.inner.DeletePartialTiles(ctx, key) })
}

type rows struct {
	inner  port.Rows
	around interceptor
}

func rowName(key port.RowKey) string { return key.Partition + "/" + key.Sort }

func (r rows) Get(ctx context.Context, keys ...port.RowKey) (map[port.RowKey]port.Row, error) {
	call := Call{Method: "Rows.Get"}
	if len(keys) > 0 {
		call.Key = rowName(keys[0])
	}
	return result(r.around, call, func() (map[port.RowKey]port.Row, error) { return r.inner.Get(ctx, keys...) })
}

func (r rows) Put(ctx context.Context, list ...port.Row) error {
	call := Call{Method: "Rows.Put", Write: true}
	if len(list) > 0 {
		call.Key = rowName(list[0].RowKey)
	}
	return r.around(call, func() error { return r.inner.Put(ctx, list...) })
}

func (r rows) Swap(ctx context.Context, row port.Row) error {
	return r.around(Call{"Rows.Swap", rowName(row.RowKey), true}, func() error { return r.inner.Swap(ctx, row) })
}

func (r rows) Delete(ctx context.Context, key port.RowKey) error {
	return r.around(Call{"Rows.Delete", rowName(key), true}, func() error { return r.inner.Delete(ctx, key) })
}

func (r rows) Query(ctx context.Context, span port.Range) iter.Seq2[port.Row, error] {
	return sequence(r.around, Call{"Rows.Query", span.Partition, false}, r.inner.Query(ctx, span))
}

type replay struct {
	inner  port.Replay
	around interceptor
}

func (r replay) Claim(ctx context.Context, owner string, ids []port.ReplayID, keepUntil time.Time) error {
	return r.around(Call{"Replay.Claim", owner, true}, func() error { return r.inner.Claim(ctx, owner, ids, keepUntil) })
}

type queue struct {
	inner  port.Queue
	around interceptor
}

func (q queue) Send(ctx context.Context, topic port.Topic, body []byte, delay time.Duration) error {
	return q.around(Call{"Queue.Send", string(topic), true}, func() error { return q.inner.Send(ctx, topic, body, delay) })
}

func (q queue) Receive(ctx context.Context, topic port.Topic, lease time.Duration) ([]port.Message, error) {
	return result(q.around, Call{"Queue.Receive", string(topic), true}, func() ([]port.Message, error) { return q.inner.Receive(ctx, topic, lease) })
}

func (q queue) Ack(ctx context.Context, topic port.Topic, receipt string) error {
	return q.around(Call{"Queue.Ack", string(topic), true}, func() error { return q.inner.Ack(ctx, topic, receipt) })
}

func (q queue) DeadLetters(ctx context.Context, topic port.Topic) (int, error) {
	return result(q.around, Call{"Queue.DeadLetters", string(topic), false}, func() (int, error) { return q.inner.DeadLetters(ctx, topic) })
}
