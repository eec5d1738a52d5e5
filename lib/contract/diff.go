package contract

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"time"
)

// Difference is what one release may do beyond another, and what it may no
// longer do. Neither list is ever nil.
type Difference struct {
	Widens  []Change `json:"widens"`
	Narrows []Change `json:"narrows"`
}

// ChangeKind names the part of a contract that a Change concerns.
type ChangeKind string

// The kinds of change, in the order in which a Difference lists them.
const (
	ToolChange     ChangeKind = "tool"
	LimitChange    ChangeKind = "limit"
	PathChange     ChangeKind = "path"
	DomainChange   ChangeKind = "domain"
	CriticalChange ChangeKind = "critical_operation"
	ExpiryChange   ChangeKind = "expiry"
)

// Change is one difference. Name is the tool, cleaned path or domain, and Detail
// the limit or permission. Both are users' text.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Name   string     `json:"name"`
	Detail string     `json:"detail,omitempty"`
	Old    string     `json:"old"`
	New    string     `json:"new"`
}

const (
	allowed = "allowed"
	denied  = "denied"
)

// Diff compares what two releases may do. Paths are compared by what they
// cover, so a scope that another already includes is no change. A tool that
// stops being a critical operation, and a later expiry, widen.
func Diff(before, after *Profile) Difference {
	narrows := excess(after, before)
	for i, c := range narrows {
		narrows[i].Old, narrows[i].New = c.New, c.Old
	}
	return Difference{Widens: excess(before, after), Narrows: narrows}
}

// Empty reports whether both releases may do the same, until the same time.
func (d Difference) Empty() bool { return len(d.Widens)+len(d.Narrows) == 0 }

// excess lists what p may do and base may not.
func excess(base, p *Profile) []Change {
	changes := append([]Change{}, excessTools(base.Capabilities.Tools, p.Capabilities.Tools)...)
	changes = append(changes, excessPaths(&base.Capabilities, &p.Capabilities)...)
	for _, domain := range without(p.Capabilities.Network.Domains, base.Capabilities.Network.Domains) {
		changes = append(changes, Change{Kind: DomainChange, Name: domain, Old: denied, New: allowed})
	}
	for _, tool := range without(base.CriticalOperations, p.CriticalOperations) {
		if _, kept := p.Capabilities.Tools[tool]; kept {
			changes = append(changes, Change{Kind: CriticalChange, Name: tool, Old: "critical", New: "not critical"})
		}
	}
	if from, to := base.ExpiresAt.Instant().UTC(), p.ExpiresAt.Instant().UTC(); to.After(from) {
		changes = append(changes, Change{Kind: ExpiryChange, Name: "expires_at",
			Old: from.Format(time.RFC3339Nano), New: to.Format(time.RFC3339Nano)})
	}
	return changes
}

func excessTools(base, tools map[string]Limits) []Change {
	var added, raised []Change
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		bounds, ok := base[tool]
		if !ok {
			added = append(added, Change{Kind: ToolChange, Name: tool, Old: denied, New: allowed})
		}
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			change := Change{Kind: LimitChange, Name: tool, Detail: name, Old: fmt.Sprint(bounds[name]), New: "unbounded"}
			value, bounded := tools[tool][name]
			if bounded {
				change.New = fmt.Sprint(value)
			}
			if !bounded || value > bounds[name] {
				raised = append(raised, change)
			}
		}
	}
	return append(added, raised...)
}

// excessPaths names only the topmost of the paths that are newly covered.
func excessPaths(base, c *Capabilities) []Change {
	var changes []Change
	had, has := base.grants(), c.grants()
	for _, permission := range []string{"read", "write"} {
		var paths []string
		for _, scope := range c.Files {
			file := path.Clean(scope.Path)
			topmost := file == "/" || !has.cover(path.Dir(file), permission)
			if slices.Contains(scope.Permissions, permission) && topmost && !had.cover(file, permission) {
				paths = append(paths, file)
			}
		}
		for _, file := range without(paths, nil) {
			changes = append(changes, Change{Kind: PathChange, Name: file, Detail: permission, Old: denied, New: allowed})
		}
	}
	return changes
}
