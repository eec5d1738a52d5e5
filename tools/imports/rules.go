package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// rules are what the page says. A name that ends in a slash stands for all beneath it.
type rules struct {
	order []string
	bans  []ban
}

type ban struct {
	packages, banned []string
	verb             string // import, or link
}

var quoted = regexp.MustCompile("`([^`]+)`")

func readRules(text string) (r rules) {
	names := func(cell string) (found []string) {
		for _, match := range quoted.FindAllStringSubmatch(cell, -1) {
			found = append(found, match[1])
		}
		return found
	}
	_, text, _ = strings.Cut(text, "\n## Packages\n")
	for line := range strings.Lines(text) {
		switch cells := strings.Split(line, "|"); len(cells) {
		case 4:
			r.order = append(r.order, names(cells[1])...)
		case 5:
			if packages := names(cells[1]); packages != nil {
				r.bans = append(r.bans, ban{packages, names(cells[3]), strings.TrimSpace(cells[2])})
			}
		}
	}
	return r
}

func matches(pattern, name string) bool {
	return pattern == name || strings.HasSuffix(pattern, "/") && strings.HasPrefix(name+"/", pattern)
}

func index(patterns []string, name string) int {
	return slices.IndexFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// forTests are packages that only tests may import, and that may import anything.
func forTests(name string) bool {
	return strings.HasSuffix(name, "test") || matches("localstack/", name) || matches("test/", name)
}

func (r rules) check(all []pkg) (faults []error) {
	faultf := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	own := func(pattern string) bool {
		return slices.ContainsFunc(all, func(p pkg) bool { return matches(pattern, p.name) })
	}
	named := slices.Clone(r.order)
	for _, b := range r.bans {
		named = append(named, b.packages...)
	}
	for _, pattern := range named {
		if !own(pattern) {
			faultf("%s is named, but there is no such package", pattern)
		}
	}
	for _, p := range all {
		if forTests(p.name) {
			continue
		}
		rank := index(r.order, p.name)
		if rank < 0 {
			faultf("%s is not in the list of packages", p.name)
			continue
		}
		for _, name := range p.imports {
			if own(name) && index(r.order, name) <= rank {
				faultf("%s imports %s, which is not listed after it", p.name, name)
			}
		}
		for _, b := range r.bans {
			if name, found := b.brokenBy(p); found {
				faultf("%s must not %s %s", p.name, b.verb, name)
			}
		}
	}
	return faults
}

func (b ban) brokenBy(p pkg) (name string, found bool) {
	used := p.links
	if b.verb == "import" {
		used = p.imports
	}
	i := slices.IndexFunc(used, func(name string) bool { return index(b.banned, name) >= 0 })
	if i < 0 || index(b.packages, p.name) < 0 {
		return "", false
	}
	return used[i], true
}
