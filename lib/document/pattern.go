package document

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression on first use, so that a command starts no
// slower for the readers that it links. A bad one panics then, so a test must reach each.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
