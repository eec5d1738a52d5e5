package standard

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rollcall/rollcall/lib/document"
)

// No step comes near this size, and it bounds how deeply a script can nest.
const maxScriptBytes = 32 << 10

var (
	workspace  = document.Pattern(`\$\{\{\s*github\.workspace\s*\}\}`)
	expression = document.Pattern(`(?s)\$\{\{.*?\}\}`)
)

// parseScript reads a step's script. GitHub's expressions are no shell syntax, so they become variables.
func parseScript(text string) (*syntax.File, error) {
	if len(text) > maxScriptBytes {
		return nil, fmt.Errorf("it is longer than %d KiB", maxScriptBytes>>10)
	}
	text = expression().ReplaceAllLiteralString(workspace().ReplaceAllLiteralString(text, "${GITHUB_WORKSPACE}"), "${EXPRESSION}")
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

// wordsOf returns a simple command's words, or nil for any other node.
func wordsOf(node syntax.Node) (words []string) {
	if call, ok := node.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			words = append(words, wordText(word))
		}
	}
	return words
}

// wordText removes a word's quotes. A variable becomes $NAME, and any other expansion a lone $.
func wordText(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(wordText(&syntax.Word{Parts: part.Parts}))
		case *syntax.ParamExp:
			text.WriteString("$")
			if part.Param != nil && (part.Short || part.End().Offset()-part.Pos().Offset() == uint(len("${}"+part.Param.Value))) {
				text.WriteString(part.Param.Value)
			}
		default:
			text.WriteString("$")
		}
	}
	return text.String()
}

func anyNode(code syntax.Node, matches func(syntax.Node) bool) (found bool) {
	syntax.Walk(code, func(node syntax.Node) bool {
		found = found || matches(node)
		return !found
	})
	return found
}

func hasCheck(code syntax.Node) bool {
	return anyNode(code, func(node syntax.Node) bool { return isCheck(wordsOf(node)) })
}

var (
	rollcallProgram = document.Pattern(`(^|[/\\])rollcall(\.exe|[@:][^/]+)?$`)
	// launcherWord is a program that ends with the status of the command that it starts, or one of its options.
	launcherWord = document.Pattern(`^(env|exec|command|sudo|nice|timeout|go|run|tool|[\d.]+[smh]?|\w+=.*|-E)$`)
	wholeRepo    = document.Pattern(`^(\.|\$GITHUB_WORKSPACE|\$PWD)/?$`)
)

// isCheck reports whether a command is rollcall eval check, on the whole repository as it is today.
func isCheck(words []string) bool {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "--json" })
	at := slices.Index(words, "eval")
	if at < 1 || at+1 == len(words) || words[at+1] != "check" || !rollcallProgram().MatchString(words[at-1]) {
		return false
	}
	launcher, args := words[:at-1], words[at+2:]
	contained := len(launcher) > 1 && (launcher[0] == "docker" || launcher[0] == "podman") && launcher[1] == "run"
	if slices.ContainsFunc(launcher, func(word string) bool {
		if contained {
			return detachedOrReplaced().MatchString(word)
		}
		return !launcherWord().MatchString(word)
	}) {
		return false
	}
	for i := 0; i < len(args); i++ {
		switch flag, _, joined := strings.Cut(args[i], "="); {
		case flag == "--format" || flag == "--policy":
			if !joined {
				i++
			}
		case wholeRepo().MatchString(args[i]):
		case contained && strings.HasPrefix(args[i], "/"): // where the repository is mounted
		default: // --only, --as-of, --help, another folder, or a variable that could hold one of them
			return false
		}
	}
	return true
}

var detachedOrReplaced = document.Pattern(`^(-[it]*d[it]*$|--detach|--entrypoint|--help)`)
