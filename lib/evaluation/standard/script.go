package standard

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script is judged by following every path through it, on the assumption that
// rollcall eval check fails and that any other command may succeed or fail. The
// check blocks if no path ends in success. Nothing is run.

// shellState is all that is known on one path. There are few such states, so following
// each statement once from each of them takes time in proportion to the script.
type shellState struct {
	errexit, pipefail bool // the shell's options
	failed            bool // the last status was not zero
	exited            bool
	checked           bool // the check has run, and so has failed
	saved             bool // the tracer's variable holds a status that is not zero
	guessed           bool // the path rests on something that the tracer cannot follow
}

func (s shellState) status(failed bool) shellState { s.failed = failed; return s }

func (s shellState) eitherStatus() []shellState { return []shellState{s.status(false), s.status(true)} }

// anything is what follows a command that may have ended the script with success.
func (s shellState) anything() []shellState {
	s.guessed, s.exited, s.failed = true, true, false
	return []shellState{s}
}

// then follows each path that has not exited.
func then(states []shellState, next func(shellState) []shellState) (after []shellState) {
	for _, s := range states {
		ends := []shellState{s}
		if !s.exited {
			ends = next(s)
		}
		for _, end := range ends {
			if !slices.Contains(after, end) {
				after = append(after, end)
			}
		}
	}
	return after
}

type tracer struct {
	variable  string          // the first that is set to $? after the check
	functions map[string]bool // true for those that could change how the script ends
	known     map[visit][]shellState
}

type visit struct {
	stmt   *syntax.Stmt
	from   shellState
	tested bool
}

// successes returns the states in which a script can end with success although the check would fail.
func successes(script *syntax.File, start shellState) []shellState {
	t := &tracer{functions: map[string]bool{}, known: map[visit][]shellState{}}
	return slices.DeleteFunc(t.list(script.Stmts, start, false), func(s shellState) bool { return s.failed })
}

// list follows statements in order. In a condition, tested is set, and errexit does not apply.
func (t *tracer) list(stmts []*syntax.Stmt, from shellState, tested bool) []shellState {
	states := []shellState{from}
	for _, stmt := range stmts {
		states = then(states, func(s shellState) []shellState { return t.stmt(stmt, s, tested) })
	}
	return states
}

func (t *tracer) stmt(stmt *syntax.Stmt, s shellState, tested bool) []shellState {
	at := visit{stmt, s, tested}
	if _, ok := t.known[at]; ok {
		return t.known[at]
	}
	switch {
	case stmt.Background:
		s.checked = s.checked || hasCheck(stmt)
		t.known[at] = []shellState{s.status(false)}
	case stmt.Negated:
		t.known[at] = then(t.command(stmt.Cmd, s, true), func(s shellState) []shellState { return []shellState{s.status(!s.failed)} })
	default:
		t.known[at] = t.command(stmt.Cmd, s, tested)
	}
	return t.known[at]
}

func (t *tracer) command(command syntax.Command, s shellState, tested bool) []shellState {
	var ends []shellState
	switch c := command.(type) {
	case nil: // a redirection alone
		ends = s.eitherStatus()
	case *syntax.Block:
		return t.list(c.Stmts, s, tested)
	case *syntax.IfClause:
		return t.ifClause(c, s, tested)
	case *syntax.FuncDecl:
		if c.Name == nil {
			return s.anything()
		}
		t.functions[c.Name.Value] = t.functions[c.Name.Value] || t.interferes(c.Body)
		return []shellState{s.status(false)}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return t.stmt(c.Stmt, s, tested)
		}
		ends = s.eitherStatus()
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt || c.Op == syntax.OrStmt {
			return then(t.stmt(c.X, s, true), func(s shellState) []shellState {
				if s.failed == (c.Op == syntax.OrStmt) {
					return t.stmt(c.Y, s, tested)
				}
				return []shellState{s}
			})
		}
		ends = t.pipe(c, s, tested)
	case *syntax.Subshell:
		ends = t.subshell(c.Stmts, s, s, tested)
	case *syntax.CallExpr:
		ends = t.call(c, s, tested)
	case *syntax.TestClause, *syntax.ArithmCmd:
		s.guessed = s.guessed || s.checked
		ends = s.eitherStatus()
	default: // loops, case and declarations are not followed inside
		if t.interferes(c) {
			return s.anything()
		}
		return s.eitherStatus()
	}
	return then(ends, func(s shellState) []shellState {
		s.exited = s.failed && s.errexit && !tested
		return []shellState{s}
	})
}

func (t *tracer) ifClause(c *syntax.IfClause, s shellState, tested bool) []shellState {
	if len(c.Cond) == 0 { // an else
		return t.list(c.Then, s, tested)
	}
	return then(t.list(c.Cond, s, true), func(s shellState) []shellState {
		switch {
		case !s.failed:
			return t.list(c.Then, s, tested)
		case c.Else != nil:
			return t.ifClause(c.Else, s, tested)
		default:
			return []shellState{s.status(false)}
		}
	})
}

// subshell follows statements from the state inner. Their options, variables and exit do not reach outer.
func (t *tracer) subshell(stmts []*syntax.Stmt, outer, inner shellState, tested bool) (ends []shellState) {
	for _, end := range t.list(stmts, inner, tested) {
		outer.failed, outer.checked, outer.guessed = end.failed, end.checked, end.guessed
		ends = append(ends, outer)
	}
	return ends
}

func (t *tracer) pipe(c *syntax.BinaryCmd, s shellState, tested bool) []shellState {
	return then(t.subshell([]*syntax.Stmt{c.X}, s, s, tested), func(left shellState) []shellState {
		return then(t.subshell([]*syntax.Stmt{c.Y}, left, left.status(s.failed), tested), func(right shellState) []shellState {
			return []shellState{right.status(right.failed || s.pipefail && left.failed)}
		})
	})
}

func (t *tracer) call(c *syntax.CallExpr, s shellState, tested bool) []shellState {
	words := wordsOf(c)
	if len(words) == 0 {
		return t.assign(c.Assigns, s, tested)
	}
	if interferes, declared := t.functions[words[0]]; interferes {
		return s.anything()
	} else if declared {
		return s.eitherStatus()
	}
	if isCheck(words) {
		s.checked, s.failed, s.exited = true, true, words[0] == "exec"
		return []shellState{s}
	}
	s.checked = s.checked || hasCheck(c) // inside $(...), where its status is lost
	switch words[0] {
	case "true", ":", "false":
		return []shellState{s.status(words[0] == "false")}
	case "set":
		return []shellState{s.withOptions(words[1:]).status(false)}
	case "exit":
		if len(words) > 1 && words[1] != "$?" {
			s.failed = exitsWithFailure(words) || s.saved && words[1] == "$"+t.variable
			s.guessed = s.guessed || !s.failed && words[1] != "0"
		}
		s.exited = true
		return []shellState{s}
	case "[", "test", "wait":
		s.guessed = s.guessed || s.checked && len(words) > 1
	}
	if t.takesOver(words) {
		return s.anything()
	}
	return s.eitherStatus()
}

// assign follows status=$? and out=$(COMMAND), which has its command's status.
func (t *tracer) assign(assigns []*syntax.Assign, s shellState, tested bool) []shellState {
	var last *syntax.CmdSubst
	for _, a := range assigns {
		keepsFailure := s.checked && s.failed && a.Value != nil && wordText(a.Value) == "$?"
		if keepsFailure && t.variable == "" {
			t.variable = a.Name.Value
		}
		if a.Name.Value == t.variable {
			s.saved = keepsFailure
		}
		syntax.Walk(a, func(node syntax.Node) bool {
			inner, ok := node.(*syntax.CmdSubst)
			if ok {
				last = inner
			}
			return !ok
		})
	}
	if last == nil {
		return []shellState{s.status(false)}
	}
	inner := s
	inner.errexit = false // bash turns it off inside $(...)
	return t.subshell(last.Stmts, s, inner, tested)
}

// withOptions applies the arguments of set, or those that start the shell.
func (s shellState) withOptions(args []string) shellState {
	for i, arg := range args {
		on := strings.HasPrefix(arg, "-")
		switch {
		case arg == "--":
			return s
		case strings.Contains(arg, "$"):
			s.errexit, s.pipefail, s.guessed = false, false, true
		case strings.HasPrefix(arg, "--") || !on && !strings.HasPrefix(arg, "+"):
		default:
			named := ""
			if strings.Contains(arg, "o") && i+1 < len(args) {
				named = args[i+1]
			}
			if strings.Contains(arg, "e") || named == "errexit" {
				s.errexit = on
			}
			if named == "pipefail" {
				s.pipefail = on
			}
			if on && strings.Contains(arg, "n") || named == "noexec" {
				return s.anything()[0]
			}
		}
	}
	return s
}

func exitsWithFailure(words []string) bool {
	status, _ := strconv.Atoi(words[len(words)-1])
	return status%256 != 0
}

// takesOver reports whether a command runs shell code that the tracer does not see, or replaces the shell.
func (t *tracer) takesOver(words []string) bool {
	switch words[0] {
	case "source", ".":
		return len(words) < 2 || !strings.HasSuffix(words[1], "/activate") // a Python environment's only sets variables
	case "trap":
		if len(words) < 2 {
			return false
		}
		handler, err := parseScript(words[1])
		return err != nil || t.interferes(handler)
	case "eval", "exec", "builtin", "alias", "return":
		return len(words) > 1
	default:
		return t.functions[words[0]]
	}
}

// interferes reports whether code that the tracer does not follow could change how the script ends.
func (t *tracer) interferes(code syntax.Node) bool {
	return anyNode(code, func(node syntax.Node) bool {
		if a, ok := node.(*syntax.Assign); ok {
			return a.Name != nil && a.Name.Value == t.variable
		}
		words := wordsOf(node)
		return len(words) > 0 && words[0] != "return" &&
			(words[0] == "set" || words[0] == "exit" && !exitsWithFailure(words) || isCheck(words) || t.takesOver(words))
	})
}
