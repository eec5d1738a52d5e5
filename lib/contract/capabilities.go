package contract

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// Capabilities are the tools, files and domains that an agent may use.
type Capabilities struct {
	Tools   map[string]Limits `json:"allowed_tools"`
	Files   []FileScope       `json:"file_access_scopes"`
	Network Network           `json:"network_access"`
}

// Limits are a tool's named upper bounds. One that is absent is unbounded.
type Limits map[string]int64

// FileScope grants permissions on a path and everything beneath it.
type FileScope struct {
	Path        string   `json:"path"`
	Permissions []string `json:"permissions"`
}

// Network lists the domains that an agent may reach.
type Network struct {
	Domains []string `json:"allowed_domains"`
}

// Check refuses malformed capabilities.
func (c *Capabilities) Check() error {
	if len(c.Tools) == 0 {
		return document.Invalid("allowed_tools", "must name at least one tool")
	}
	for _, tool := range slices.Sorted(maps.Keys(c.Tools)) {
		if err := document.First(document.CheckIdentifier("", tool), c.Tools[tool].check()); err != nil {
			return document.Within("allowed_tools"+document.At(tool), err)
		}
	}
	for i, scope := range c.Files {
		if err := scope.check(); err != nil {
			return document.Within("file_access_scopes"+document.At(i), err)
		}
	}
	return document.CheckSet("network_access.allowed_domains", c.Network.Domains, document.CheckIdentifier)
}

func (l Limits) check() error {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if err := document.First(document.CheckIdentifier("", name), document.CheckPositive("", l[name])); err != nil {
			return document.Within(document.At(name), err)
		}
	}
	return nil
}

func (s FileScope) check() error {
	if !strings.HasPrefix(s.Path, "/") {
		return document.Invalid("path", "want an absolute path, got %s", document.Quote(s.Path))
	}
	return document.First(
		document.CheckFilled("permissions", s.Permissions),
		document.CheckSet("permissions", s.Permissions, document.OneOf("read", "write")),
	)
}

// CheckWithin refuses capabilities that exceed a ceiling.
func (c *Capabilities) CheckWithin(ceiling *Capabilities) error {
	for _, tool := range slices.Sorted(maps.Keys(c.Tools)) {
		bounds, ok := ceiling.Tools[tool]
		if !ok {
			return document.Invalid("allowed_tools", "%s is not in the policy's ceiling", document.Quote(tool))
		}
		if err := c.Tools[tool].checkWithin(bounds); err != nil {
			return document.Within("allowed_tools"+document.At(tool), err)
		}
	}
	granted := ceiling.grants()
	for i, scope := range c.Files {
		for _, permission := range scope.Permissions {
			if !granted.cover(scope.Path, permission) {
				return document.Invalid("file_access_scopes"+document.At(i),
					"the policy's ceiling does not grant %s on %s", permission, document.Quote(path.Clean(scope.Path)))
			}
		}
	}
	if outside := without(c.Network.Domains, ceiling.Network.Domains); len(outside) > 0 {
		return document.Invalid("network_access.allowed_domains", "%s is not in the policy's ceiling", document.Quote(outside[0]))
	}
	return nil
}

func (l Limits) checkWithin(bounds Limits) error {
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		value, ok := l[name]
		if !ok {
			return document.Invalid(document.At(name), "is missing, and the policy's ceiling sets it to %d", bounds[name])
		}
		if value > bounds[name] {
			return document.Invalid(document.At(name), "is %d, above the policy's ceiling of %d", value, bounds[name])
		}
	}
	return nil
}

// grants is a tree of path elements, so that a look-up takes one walk.
type grants struct {
	permissions map[string]bool
	beneath     map[string]*grants
}

func (c *Capabilities) grants() *grants {
	root := newGrants()
	for _, scope := range c.Files {
		node := root
		for _, name := range elements(scope.Path) {
			if node.beneath[name] == nil {
				node.beneath[name] = newGrants()
			}
			node = node.beneath[name]
		}
		for _, permission := range scope.Permissions {
			node.permissions[permission] = true
		}
	}
	return root
}

func newGrants() *grants {
	return &grants{permissions: map[string]bool{}, beneath: map[string]*grants{}}
}

func (g *grants) cover(file, permission string) bool {
	for _, name := range elements(file) {
		if g == nil || g.permissions[permission] {
			break
		}
		g = g.beneath[name]
	}
	return g != nil && g.permissions[permission]
}

func elements(file string) []string {
	return strings.FieldsFunc(path.Clean(file), func(r rune) bool { return r == '/' })
}

// without returns the distinct items that others lacks, sorted.
func without(items, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(items))), func(item string) bool {
		_, found := slices.BinarySearch(others, item)
		return found
	})
}
