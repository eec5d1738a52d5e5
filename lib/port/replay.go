package port

import (
	"context"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// Replay remembers which nonces and JTIs have been used.
//
// It is provisioned once. Where it is missing, or is not the store that was
// provisioned, every claim fails. So does every claim, with a *LossError, in one
// that was recreated or restored. A claim of no ids only makes these checks.
type Replay interface {
	// Claim durably gives any number of distinct ids to owner, until keepUntil
	// at least. An id that owner already has is no conflict, so a retry is no
	// replay. An id that has another owner gives a *ReplayError.
	//
	// A claim is not atomic: after any error, some ids may stay claimed. Of two
	// owners racing for one id, at most one succeeds.
	Claim(ctx context.Context, owner string, ids []ReplayID, keepUntil time.Time) error
}

// ReplayID is half the SHA-256 of a nonce or JTI. A large claim rewrites most of a
// table, so its size counts, and a collision could only refuse a claim.
type ReplayID [16]byte

// ReplayIDOf returns the id of an issuer's "nonce" or "jti".
func ReplayIDOf(kind, issuer, value string) ReplayID {
	sum := document.HashParts(kind, issuer, value)
	return ReplayID(sum[:])
}

// ReplayError lists at least one id that another owner has.
type ReplayError struct {
	Taken []ReplayID
}

func (e *ReplayError) Error() string {
	return fmt.Sprintf("%d ids were used before", len(e.Taken))
}
