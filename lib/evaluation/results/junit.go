package results

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// Test is a test case. Some runners, such as Node's, give the telling name only to a suite around it.
type Test struct {
	Suite *Suite
	Name  string // its class, its own name and its file; "" for an outcome of the suite itself
}

// Suite is a group of tests. The outermost has no parent, and stands for the file.
type Suite struct {
	Name   string
	Parent *Suite
	Broken bool // something in it failed that is none of its test cases

	stated, found int // failures
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	File    string     `xml:"file,attr"`
	Status  string     `xml:"status,attr"`
	Failure []struct{} `xml:"failure"`
	Error   []struct{} `xml:"error"`
	Skipped []struct{} `xml:"skipped"`
}

type junitFile struct {
	*File
	suite  *Suite // the innermost that is open
	suites int
}

// readJUnit counts test cases, and looks at the suites' totals only for a failure that
// no case shows. A skipped test is unscored.
func (f *File) readJUnit(text io.Reader) error {
	w := &window{from: text}
	raw, done := newXMLDecoder(w), int64(0)
	w.consumed = func() int64 { return done }
	j := &junitFile{File: f, suite: new(Suite)}
	for dec := xml.NewTokenDecoder(&shallow{from: raw}); ; done = raw.InputOffset() {
		token, err := dec.Token()
		if err == nil {
			err = document.First(j.take(dec, token), f.checkParts())
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if bad, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return at("line", bad.Line, fmt.Errorf("is not valid XML: %s", document.Clip(bad.Msg, 100)))
		} else if err != nil {
			return err
		}
	}
}

func newXMLDecoder(text io.Reader) *xml.Decoder {
	dec := xml.NewDecoder(text)
	// The bytes are text already, whatever the declaration says.
	dec.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return dec
}

func isSuite(name xml.Name) bool { return name.Local == "testsuite" || name.Local == "testsuites" }

// Node states its total of failures only in a comment. That is the one trace of a test that fails after its subtests passed.
var nodeFailures = document.Pattern(`^ fail (\d{1,9}) $`)

func (j *junitFile) take(dec *xml.Decoder, token xml.Token) error {
	switch t := token.(type) {
	case xml.Comment:
		if stated := nodeFailures().FindSubmatch(t); stated != nil {
			j.suite.stated, _ = strconv.Atoi(string(stated[1]))
			j.suite.Broken = j.suite.Broken || j.suite.stated > j.suite.found
		}
	case xml.EndElement:
		if isSuite(t.Name) {
			j.closeSuite()
		}
	case xml.StartElement:
		switch name := t.Name.Local; {
		case isSuite(t.Name):
			return j.openSuite(t.Attr)
		case name == "testcase":
			var c junitCase
			if err := dec.DecodeElement(&c, &t); err != nil {
				return err
			}
			j.addCase(&c)
		case name == "error" || name == "failure":
			j.breakSuite()
		case name == "skipped":
			j.add("", nil)
		}
	}
	return nil
}

func (j *junitFile) openSuite(attributes []xml.Attr) error {
	j.suite = &Suite{Parent: j.suite}
	for _, a := range attributes {
		switch n, _ := strconv.ParseUint(strings.TrimSpace(a.Value), 10, 30); a.Name.Local {
		case "name":
			j.suite.Name = a.Value
		case "failures", "errors":
			j.suite.stated += int(n)
		}
	}
	if j.suites++; j.suites > maxKeptRows {
		return fmt.Errorf("is past the limit of %d suites", maxKeptRows)
	}
	return nil
}

func (j *junitFile) closeSuite() {
	s := j.suite
	// Runners count failures in many ways, so a total matters only where no failure was found at all.
	if s.found == 0 && s.stated > 0 {
		j.breakSuite()
	}
	s.Parent.found += s.found
	j.suite = s.Parent
}

func (j *junitFile) breakSuite() {
	j.suite.Broken = true
	j.add("", Truth(false))
}

func (j *junitFile) addCase(c *junitCase) {
	status := strings.ToLower(c.Status)
	failed := len(c.Failure)+len(c.Error) > 0 || slices.Contains([]string{"fail", "failed", "failure", "error"}, status)
	outcome := Truth(!failed)
	if !failed && (len(c.Skipped) > 0 || slices.Contains([]string{"notrun", "skipped", "disabled"}, status)) {
		outcome = nil
	}
	// A file's folders are left out, since the checkout's own name is among them.
	j.add(c.Class+"."+c.Name+" "+c.File[strings.LastIndexAny(c.File, `/\`)+1:], outcome)
}

func (j *junitFile) add(name string, outcome *big.Rat) {
	if outcome != nil && outcome.Sign() == 0 {
		j.suite.found++
	}
	j.metric(PassRate).Add(outcome)
	entry(&j.Tests, Test{j.suite, name}).Add(outcome)
}

const maxXMLDepth = 1000

// shallow bounds nesting, since a decoder remembers every open element.
type shallow struct {
	from  xml.TokenReader
	depth int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.from.Token()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > maxXMLDepth {
			return nil, fmt.Errorf("is nested more than %d deep", maxXMLDepth)
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
}
