package results

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/rollcall/rollcall/lib/document"
)

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Status  string     `xml:"status,attr"`
	Failure []struct{} `xml:"failure"`
	Error   []struct{} `xml:"error"`
	Skipped []struct{} `xml:"skipped"`
}

// readJUnit counts test cases, and not the suites' totals. A skipped test is unscored.
func (f *File) readJUnit(text io.Reader) error {
	w := &window{from: text}
	raw, done := xml.NewDecoder(w), int64(0)
	w.consumed = func() int64 { return done }
	// The bytes are text already, whatever the declaration says.
	raw.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for dec := xml.NewTokenDecoder(&shallow{from: raw}); ; done = raw.InputOffset() {
		token, err := dec.Token()
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "testcase" {
			var c junitCase
			if err = dec.DecodeElement(&c, &start); err == nil {
				f.addJUnit(&c)
				err = f.checkParts()
			}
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

func (f *File) addJUnit(c *junitCase) {
	failed := len(c.Failure)+len(c.Error) > 0
	outcome := Truth(!failed)
	if !failed && (len(c.Skipped) > 0 || c.Status == "notrun" || c.Status == "skipped" || c.Status == "disabled") {
		outcome = nil
	}
	f.metric(PassRate).Add(outcome)
	entry(&f.Tests, c.Class+"."+c.Name).Add(outcome)
}
