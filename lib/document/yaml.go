package document

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Tag gives the value of a YAML scalar that carries a local tag, as in
// "!digest authority.yaml". into is nil where no member is expected.
type Tag func(argument string, into *Shape) (any, error)

// ErrEmptyYAML is FromYAML's error for text that has nothing but comments and space.
var ErrEmptyYAML = errors.New("is empty")

// FromYAML turns one YAML document, as Text returns it, into JSON. The shape decides
// what is text, so that an unquoted release_id of 1.10 stays "1.10" and is not 1.1.
func FromYAML(text []byte, shape *Shape, tags map[string]Tag) ([]byte, error) {
	body, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	reader := yamlReader{tags: tags, anchors: map[string]ast.Node{}}
	value, err := reader.value(body, shape, 0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value, json.Deterministic(true))
}

func parseYAML(text []byte) (ast.Node, error) {
	if len(text) > MaxYAMLBytes {
		return nil, fmt.Errorf("is larger than the limit of %d MiB for YAML; use JSON", MaxYAMLBytes>>20)
	}
	tokens := lexer.Tokenize(string(text))
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return nil, onLine(located.GetToken(), "is not valid YAML: %s%s", Clip(located.GetMessage(), 200), unseenCause(text))
	} else if err != nil {
		return nil, fmt.Errorf("is not valid YAML: %w", err)
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return doc.Body, nil
		}
	}
	return nil, ErrEmptyYAML
}

// unseenCause points out what text pasted from a web page has, and no editor shows.
func unseenCause(text []byte) string {
	before, _, found := strings.Cut(string(text), "\u00a0")
	if !found {
		return ""
	}
	return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", strings.Count(before, "\n")+1)
}

func onLine(t *token.Token, format string, args ...any) error {
	return Invalid("", "line %d: %s", t.Position.Line, fmt.Sprintf(format, args...))
}

func notPlainName(t *token.Token) error {
	return onLine(t, "a member's name must be plain text; merge keys are not read")
}

type yamlReader struct {
	tags    map[string]Tag
	anchors map[string]ast.Node
	spent   int
}

func (r *yamlReader) value(node ast.Node, shape *Shape, depth int) (any, error) {
	at := node.GetToken()
	if r.spent += len(at.Value) + 2; r.spent > maxYAMLExpansion || depth > maxYAMLDepth {
		return nil, onLine(at, "nests or expands too far; check its aliases")
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		// Aliases are expanded late, so a name must mean one thing throughout.
		name := node.Name.GetToken().Value
		if first, ok := r.anchors[name]; ok && first != node.Value {
			return nil, onLine(at, "has the anchor %s twice", Quote(name))
		}
		r.anchors[name] = node.Value
		return r.value(node.Value, shape, depth+1)
	case *ast.AliasNode:
		target, ok := r.anchors[node.Value.GetToken().Value]
		if !ok {
			return nil, onLine(at, "the alias %s has no anchor", Quote(node.Value.GetToken().Value))
		}
		return r.value(target, shape, depth+1)
	case *ast.TagNode:
		return r.tagged(node, shape)
	case *ast.MappingNode:
		return r.object(node.Values, shape, depth)
	case *ast.MappingValueNode:
		return r.object([]*ast.MappingValueNode{node}, shape, depth)
	case *ast.SequenceNode:
		return r.list(node.Values, shape, depth)
	case *ast.LiteralNode:
		return r.value(node.Value, nil, depth)
	case *ast.NullNode:
		return nil, nil
	case *ast.StringNode:
		if at.Type == token.StringType && shape != nil && shape.Kind == reflect.String && inCurlyQuotes(node.Value) {
			return nil, onLine(at, "%s is in curly quotes, which would become part of it; use straight ones", Quote(node.Value))
		}
		return node.Value, nil
	default:
		return scalar(node, shape), nil
	}
}

func inCurlyQuotes(text string) bool {
	return strings.HasPrefix(text, "“") && strings.HasSuffix(text, "”") || strings.HasPrefix(text, "‘") && strings.HasSuffix(text, "’")
}

// Octal, hexadecimal and the like differ between YAML versions, so they are text.
var decimal = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

func scalar(node ast.Node, shape *Shape) any {
	written := node.GetToken().Value
	if shape != nil && shape.Kind == reflect.String {
		return written
	}
	if truth, ok := node.(*ast.BoolNode); ok {
		return truth.Value
	}
	if decimal.MatchString(written) {
		return jsontext.Value(written)
	}
	return written
}

func (r *yamlReader) tagged(node *ast.TagNode, shape *Shape) (any, error) {
	name := node.Start.Value
	argument, ok := tagArgument(node)
	if !ok {
		return nil, onLine(node.Start, "the tag %s needs text after it", Quote(name))
	}
	if name == "!!str" {
		return argument, nil
	}
	tag, ok := r.tags[name]
	if !ok {
		return nil, onLine(node.Start, "the tag %s is not known here", Quote(name))
	}
	value, err := tag(argument, shape)
	if err != nil {
		return nil, onLine(node.Start, "%s: %v", name, err)
	}
	return value, nil
}

func tagArgument(node *ast.TagNode) (string, bool) {
	switch value := node.Value.(type) {
	case *ast.LiteralNode:
		return value.Value.Value, true
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode:
		return "", false
	case ast.ScalarNode:
		// For a tag with nothing after it, the parser makes up a null.
		return value.GetToken().Value, value.GetToken().Type != token.ImplicitNullType
	default:
		return "", false
	}
}

func (r *yamlReader) list(items []ast.Node, shape *Shape, depth int) (any, error) {
	if shape != nil {
		shape = shape.Element
	}
	list := make([]any, len(items))
	for i, item := range items {
		var err error
		if list[i], err = r.value(item, shape, depth+1); err != nil {
			return nil, Within(At(i), err)
		}
	}
	return list, nil
}

func (r *yamlReader) object(pairs []*ast.MappingValueNode, shape *Shape, depth int) (any, error) {
	if shape == nil {
		shape = anyValue
	}
	object := make(map[string]any, len(pairs))
	for _, pair := range pairs {
		key, err := r.value(pair.Key, ShapeOf(reflect.TypeFor[string]()), depth+1)
		if err != nil {
			return nil, err
		}
		name, ok := key.(string)
		if !ok || pair.Key.IsMergeKey() {
			return nil, notPlainName(pair.Key.GetToken())
		}
		if _, twice := object[name]; twice {
			return nil, onLine(pair.Key.GetToken(), "has the member %s twice", Quote(name))
		}
		if object[name], err = r.value(pair.Value, shape.Member(name), depth+1); err != nil {
			return nil, Within(shape.Path(name), err)
		}
	}
	return object, nil
}
