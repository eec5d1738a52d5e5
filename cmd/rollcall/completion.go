package main

import (
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish. For bash, add to .bashrc: source <(rollcall completion bash)"`
}

// Each script asks the binary, and offers file names where it has no answer.
var completionScripts = map[string]string{
	"bash": `_rollcall() {
  local IFS=$'\n'
  COMPREPLY=($("$1" __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _rollcall rollcall
`,
	"zsh": `_rollcall() {
  local -a found
  found=(${(f)"$("$words[1]" __complete -- "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _rollcall rollcall
`,
	"fish": `complete -c rollcall -a '(rollcall __complete -- (commandline -opc)[2..] (commandline -ct | string collect --allow-empty))'
`,
}

func (c *completionCmd) Run(a *app) error {
	if a.JSON {
		return a.printJSON(map[string]string{"shell": c.Shell, "script": completionScripts[c.Shell]})
	}
	_, err := io.WriteString(a.stdout, completionScripts[c.Shell])
	return err
}

type completeCmd struct {
	Words []string `arg:"" optional:""`
}

// Run prints what the last word could become, given those before it.
func (c *completeCmd) Run(a *app, parsed *kong.Context) error {
	words := c.Words
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) == 0 {
		words = []string{""}
	}
	typed := words[len(words)-1]
	for _, candidate := range candidates(parsed.Model.Node, words[:len(words)-1], typed) {
		if candidate != "" && strings.HasPrefix(candidate, typed) {
			a.say("%s", candidate)
		}
	}
	return a.stdout.err
}

func candidates(node *kong.Node, before []string, typed string) []string {
	for _, word := range before {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	var names []string
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if len(before) > 0 && before[len(before)-1] == "--"+flag.Name && !flag.IsBool() {
			return flag.EnumSlice()
		}
		names = append(names, "--"+flag.Name)
	}
	if strings.HasPrefix(typed, "-") {
		return names
	}
	names = nil
	for _, child := range node.Children {
		if !child.Hidden {
			names = append(names, child.Name)
		}
	}
	for _, argument := range node.Positional {
		names = append(names, argument.EnumSlice()...)
	}
	return names
}
