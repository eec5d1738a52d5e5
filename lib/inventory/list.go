package inventory

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// columns maps what people call a column, less case and punctuation, to its meaning.
var columns = map[string]string{
	"instance": "instance", "instanceid": "instance",
	"address": "address", "host": "address", "port": "port",
	"release": "release", "releaseid": "release",
}

var (
	punctuation = document.Pattern(`[\s\p{Z}\x{feff}_-]+`)
	hostName    = document.Pattern(`^[\w-]+(\.[\w-]+)*\.?$`)
	yamlStart   = document.Pattern(`(?m)^\s*(- |[\[{]|gates:)`)
)

func column(name string) string {
	return columns[strings.ToLower(punctuation().ReplaceAllString(name, ""))]
}

// List returns the parser for a list of gates in the file at path: CSV or YAML
// by its extension, or failing that by its look.
func (l Layout) List(path string) Parser {
	return func(text []byte) ([]Member, error) {
		switch ext := strings.ToLower(filepath.Ext(path)); {
		case ext == ".csv" || ext == ".tsv":
			return l.csv(text)
		case ext == ".yaml" || ext == ".yml" || yamlStart().Match(text):
			return l.yaml(text)
		default:
			return l.csv(text)
		}
	}
}

// yaml reads a sequence of gates, alone or under "gates".
func (l Layout) yaml(text []byte) ([]Member, error) {
	var list struct {
		Gates []map[string]string `json:"gates"`
	}
	// One shape serves both forms, since a list has no members and an object no elements.
	shape := *document.ShapeOf(reflect.TypeOf(list))
	shape.Element = shape.Member("gates").Element
	data, err := document.FromYAML(text, &shape, nil)
	if err != nil && jsontext.Value(text).IsValid() {
		data = bytes.TrimSpace(text) // JSON is not held to YAML's limits
	} else if err != nil {
		return nil, err
	}
	if data[0] == '[' {
		data = slices.Concat([]byte(`{"gates":`), data, []byte("}"))
	}
	// Not document.Decode, which would refuse a release that is left blank.
	err = json.Unmarshal(data, &list, json.RejectUnknownMembers(true))
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("is not a list of gates, each with text for its instance, address and release: see %s", document.Quote(string(wrong.JSONPointer)))
	} else if err != nil {
		return nil, err
	}
	var all roster
	for i, entry := range list.Gates {
		var names, cells []string
		for name, cell := range entry {
			names, cells = append(names, name), append(cells, cell)
		}
		at, err := locate(names)
		if err == nil {
			err = l.addRow(&all, at, cells)
		}
		if err != nil {
			return nil, document.Within("gates"+document.At(i), err)
		}
	}
	return all.members, nil
}

var errNoHeader = errors.New("must name an instance and an address")

// locate finds each column that has a meaning. Others are people's own notes,
// unless one may be the release, whose loss would go unnoticed.
func locate(names []string) (map[string]int, error) {
	at := map[string]int{}
	var twice error
	for i, name := range names {
		meaning := column(name)
		if _, taken := at[meaning]; taken && meaning != "" {
			twice = fmt.Errorf("names the %s twice", meaning)
		}
		at[meaning] = i
	}
	has := func(meaning string) bool { _, ok := at[meaning]; return ok }
	if !has("instance") || !has("address") {
		return nil, errNoHeader
	}
	if i := slices.IndexFunc(names, mayBeRelease().MatchString); i >= 0 && !has("release") {
		return nil, fmt.Errorf("has %s but no release; if that is the release, call it so", document.Quote(names[i]))
	}
	return at, twice
}

var mayBeRelease = document.Pattern(`(?i)^\s*rel|version`)

func (l Layout) addRow(all *roster, at map[string]int, cells []string) error {
	cell := func(meaning string) string {
		if i, ok := at[meaning]; ok && i < len(cells) {
			return strings.TrimSpace(cells[i])
		}
		return ""
	}
	address, err := l.listed(cell("address"), cell("port"))
	if err != nil {
		return err
	}
	return all.add(Member{Instance: cell("instance"), Address: address, Release: cell("release")})
}

// listed reads a host, a host:port or an https URL with no path.
func (l Layout) listed(address, portCell string) (string, error) {
	bare := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(address), "https://"), "/")
	host, port, err := net.SplitHostPort(bare)
	if err != nil {
		host, port = strings.Trim(bare, "[]"), cmp.Or(portCell, strconv.Itoa(int(l.Port)))
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostName().MatchString(host) || strings.Contains(port, "/") {
		return "", document.Invalid("address", "want a host or host:port, got %s", document.Quote(address))
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", document.Invalid("port", "want 1 to 65535, got %s", document.Quote(port))
	}
	if portCell != "" && portCell != port {
		return "", document.Invalid("port", "is %s, but the address says %s", document.Quote(portCell), port)
	}
	return net.JoinHostPort(host, port), nil
}
