package record

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// Collector is what a run's collector said beside the readbacks. Nothing signs it.
type Collector struct {
	Format     int64 `json:"format"`
	GateFormat int64 `json:"lowest_gate_format,omitzero"` // absent where it did not say

	// PolicyFormat is the level that a gate needs to read the trust policy, if that is not the first.
	PolicyFormat int64 `json:"policy_format,omitzero"`

	// AddressesChecked is false where the collector did not say which addresses were silent.
	AddressesChecked bool      `json:"addresses_checked"`
	Silent           []Silence `json:"silent_addresses,omitzero"`
}

// Silence is an address at which the collector found a gate, and got no readback.
type Silence struct {
	Address string        `json:"address"`
	Since   document.Time `json:"since"` // the first run of those in a row that found it so
}

// Silent returns the run's silent addresses, the longest silent first.
func (r *Run) Silent() []Silence {
	if r.Collector == nil {
		return nil
	}
	return r.Collector.Silent
}

// SilenceWarning words a list of silent addresses that is not empty.
func SilenceWarning(silent []Silence) string {
	more := ""
	if len(silent) > 1 {
		more = fmt.Sprintf(" Other silent addresses: %d.", len(silent)-1)
	}
	return fmt.Sprintf("The collector finds %s, which has given no readback since %s. It may be a gate that the inventory does not list.%s",
		silent[0].Address, silent[0].Since.Instant().UTC().Format(time.RFC3339), more)
}

// Addresses words what is known of silent addresses.
func (c *Collector) Addresses() string {
	if len(c.Silent) == 0 && !c.AddressesChecked {
		return "not checked, since the collector does not list them"
	}
	addresses := make([]string, len(c.Silent))
	for i, s := range c.Silent {
		addresses[i] = s.Address
	}
	return cmp.Or(strings.Join(addresses, ", "), "none")
}

// Formats words the format levels.
func (c *Collector) Formats() string {
	if c.GateFormat == 0 {
		return fmt.Sprintf("collector %d, gates not stated", c.Format)
	}
	return fmt.Sprintf("collector %d, oldest gate %d", c.Format, c.GateFormat)
}
