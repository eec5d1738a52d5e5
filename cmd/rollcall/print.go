package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// output remembers a failed write, so that lost output is never a success.
type output struct {
	to  io.Writer
	err error
}

func (o *output) Write(data []byte) (int, error) {
	n, err := o.to.Write(data)
	if o.err == nil {
		o.err = err
	}
	return n, err
}

// say prints one line for a person.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, document.Visible(fmt.Sprintf(format, args...)))
}

// sayText prints text whose line breaks are rollcall's own, such as indented JSON.
func (a *app) sayText(text []byte) {
	for line := range strings.Lines(string(text)) {
		a.say("%s", strings.TrimSuffix(line, "\n"))
	}
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "rollcall:", document.Visible(fmt.Sprintf(format, args...)))
}

// table prints rows in aligned columns, with a dash for an empty cell.
func (a *app) table(rows ...[]string) {
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(document.Visible(cell), "-")
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	_ = out.Flush() // a.stdout keeps the error
}

// facts prints rows of a name and a value, less those that have no value.
func (a *app) facts(rows [][]string) {
	a.table(slices.DeleteFunc(rows, func(cells []string) bool { return cells[1] == "" })...)
}

func row(cells ...string) []string { return cells }

// next ends human output with what to do now.
func (a *app) next(steps ...string) {
	a.say("")
	if len(steps) == 1 {
		a.say("Next: %s", steps[0])
		return
	}
	a.say("Next:")
	for _, step := range steps {
		a.say("  %s", step)
	}
}

// printJSON prints v as one line.
func (a *app) printJSON(v any) error {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		_, err = a.stdout.Write(append(data, '\n'))
	}
	return err
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellQuote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// command spells a rollcall command line that is safe to paste, for this store.
func (a *app) command(args ...string) string {
	words := []string{"rollcall"}
	state, stack := cmp.Or(os.Getenv("ROLLCALL_STATE"), defaultState), os.Getenv("ROLLCALL_STACK_NAME")
	if a.Stack != "" && (a.Stack != stack || state != defaultState) {
		args = append([]string{"--stack", a.Stack}, args...)
	} else if a.Stack == "" && (a.State != state || stack != "") {
		args = append([]string{"--state", a.State}, args...)
	}
	for _, arg := range args {
		words = append(words, shellQuote(arg))
	}
	return strings.Join(words, " ")
}

func (a *app) verifyCommand(d document.Deployment) string {
	if strings.HasPrefix(d.AgentID, "-") || strings.HasPrefix(d.Environment, "-") {
		return a.command("verify", "--env="+d.Environment, "--", d.AgentID)
	}
	return a.command("verify", d.AgentID, "--env", d.Environment)
}

func clock(t document.Time) string { return t.Instant().UTC().Format(time.RFC3339) }

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }
