package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Two stores on one folder share no memory, so they stand for two processes.
func TestAnUpdateThatIsHeldUpIsOvertakenAndLosesNothing(t *testing.T) {
	for _, before := range []string{"", "old "} {
		t.Run("from "+before, func(t *testing.T) {
			t.Parallel()
			slow, dir := newStore(t)
			if before != "" {
				must(t, slow.Objects.Create(t.Context(), "a", []byte(before)))
			}
			overtake := sync.OnceFunc(func() {
				must(t, reopen(t, dir).Objects.Update(t.Context(), "a", func(current []byte) ([]byte, error) { return append(current, "quick "...), nil }))
			})
			must(t, slow.Objects.Update(t.Context(), "a", func(current []byte) ([]byte, error) {
				overtake()
				return append(current, "slow"...), nil
			}))
			wantFile(t, filepath.Join(dir, objectsDir, "a"), before+"quick slow")
			if left, err := os.ReadDir(filepath.Join(dir, tempDir)); err != nil || len(left) > 0 {
				t.Errorf("tmp/ holds %v (%v)", left, err)
			}
		})
	}
}

func TestNoUpdateIsLostWhileTheLockKeepsBeingTakenAway(t *testing.T) {
	first, dir := newStore(t)
	must(t, first.Objects.Create(t.Context(), "a", []byte{}))
	var writers sync.WaitGroup
	var done [4]int
	for i := range done {
		s := reopen(t, dir)
		writers.Go(func() {
			for range 50 {
				err := s.Objects.Update(t.Context(), "a", func(current []byte) ([]byte, error) {
					locks, err := filepath.Glob(filepath.Join(dir, locksDir, "*"))
					for _, lock := range locks {
						_ = os.Remove(lock)
					}
					return append(current, '+'), err
				})
				if err == nil {
					done[i]++
				} else if !strings.Contains(err.Error(), errOvertaken.Error()) {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	total := done[0] + done[1] + done[2] + done[3]
	if total == 0 {
		t.Fatal("no update succeeded")
	}
	wantFile(t, filepath.Join(dir, objectsDir, "a"), strings.Repeat("+", total))
}
