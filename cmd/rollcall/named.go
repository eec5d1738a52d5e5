package main

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// onlyNamed leaves the other commands out of the parser, which takes longer to
// build for all of them than a small run takes to judge its gates.
func onlyNamed(args []string) kong.Option {
	var others []string
	named := strings.ReplaceAll(firstWord(args), "-", "")
	for field := range reflect.TypeFor[cli]().Fields() {
		if _, command := field.Tag.Lookup("group"); command {
			others = append(others, field.Name)
		}
	}
	i := slices.IndexFunc(others, func(name string) bool { return strings.EqualFold(name, named) })
	if i < 0 {
		return kong.IgnoreFields()
	}
	return kong.IgnoreFields(`^cli\.(` + strings.Join(slices.Delete(others, i, i+1), "|") + `)$`)
}

// firstWord returns the first argument that is no global flag, nor the value of one.
func firstWord(args []string) string {
	for i := 0; i < len(args); i++ {
		switch flag, _, joined := strings.Cut(args[i], "="); {
		case flag != "--state" && flag != "--stack" && flag != "--json":
			return args[i]
		case flag != "--json" && !joined:
			i++
		}
	}
	return ""
}
