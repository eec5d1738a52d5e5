package trust_test

import (
	"testing"

	"github.com/rollcall/rollcall/lib/trust"
)

func TestNoEpochRevivesWhatAnyEarlierOneReplaced(t *testing.T) {
	c := deployed(t)
	replaced := []int64{1}
	for n := range int64(3) {
		// Each epoch's versions lie between those of the others.
		for version := 10 + n; version < 40; version += 3 {
			c.admit(c.Inventory(version), c.Release(version))
			replaced = append(replaced, version)
		}
		c.admit(c.Inventory(100+n), c.Release(100+n), c.Policy(n+2, epoch(n+1)))
		for _, version := range replaced {
			c.refuse(c.Inventory(version), trust.StaleVersion, "no epoch brings it back")
			c.refuse(c.Release(version), trust.StaleVersion, "no epoch brings it back")
		}
		replaced = append(replaced, 100+n)
	}
	c.admit(c.Inventory(102), c.Release(102)) // the current ones set the floors again
}
