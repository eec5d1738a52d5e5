package document

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Shape is the JSON form of a Go type. The JSON library cannot require a member
// or refuse null, so Decode holds the library's tokens to the shape.
type Shape struct {
	Type     reflect.Type
	Kind     reflect.Kind // Invalid for a type that takes any JSON value
	Element  *Shape       // of a slice or map
	Members  []Member     // of a struct, at most 64
	open     bool         // unknown members are ignored
	required uint64       // a bit for each of Members
	position map[string]int
}

// Member is one member of an object.
type Member struct {
	Name string
	*Shape
	field []int
}

// Open marks a struct, by embedding, as one whose unknown members are ignored.
type Open struct{}

var shapes sync.Map

// ShapeOf returns the shape of t, or of what t points to.
func ShapeOf(t reflect.Type) *Shape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if known, ok := shapes.Load(t); ok {
		return known.(*Shape) //nolint:errcheck // the map holds nothing else
	}
	s := &Shape{Type: t, Kind: t.Kind()}
	switch {
	case t == reflect.TypeFor[jsontext.Value]():
		s.Kind = reflect.Invalid
	case t == reflect.TypeFor[[]byte]():
		s.Kind = reflect.String // of standard base64, as the library writes it
	case s.Kind == reflect.Slice || s.Kind == reflect.Map:
		s.Element = ShapeOf(t.Elem())
	case s.Kind == reflect.Struct:
		s.position = map[string]int{}
		s.addMembers(t, nil)
	}
	shapes.Store(t, s)
	return s
}

func (s *Shape) addMembers(t reflect.Type, within []int) {
	for field := range t.Fields() {
		path := slices.Concat(within, field.Index)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Type == reflect.TypeFor[Open]():
			s.open = true
		case field.Anonymous && name == "":
			s.addMembers(field.Type, path)
		case field.IsExported() && name != "-":
			if options != "omitzero" {
				s.required |= 1 << len(s.Members)
			}
			s.position[name] = len(s.Members)
			s.Members = append(s.Members, Member{name, ShapeOf(field.Type), path})
		}
	}
}

// Member returns the shape of what an object holds under name, or nil.
func (s *Shape) Member(name string) *Shape {
	if i, ok := s.position[name]; ok {
		return s.Members[i].Shape
	}
	if s.Kind == reflect.Map {
		return s.Element
	}
	return nil
}

// Path is the path element for the member name. One that the schema does not
// declare is someone else's text, and is quoted.
func (s *Shape) Path(name string) string {
	if _, declared := s.position[name]; declared {
		return name
	}
	return At(name)
}

var anyValue = &Shape{Kind: reflect.Invalid}
