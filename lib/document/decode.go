package document

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

type decoder struct {
	jsontext.Decoder
	input bytes.Buffer // a Buffer is read in place
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// The library would copy every name to find a repeat, which the shape sees at no cost.
var leaveRepeats = jsontext.AllowDuplicateNames(true)

func (d *decoder) over(data []byte) *jsontext.Decoder {
	d.input = *bytes.NewBuffer(data)
	d.Reset(&d.input, leaveRepeats)
	return &d.Decoder
}

// Decode reads one JSON value into what v points to. It refuses unknown, missing,
// repeated and null members, wrong types, integers of 2^53 or more, invalid UTF-8
// and trailing text. After an error, v holds what came before it.
func Decode(data []byte, v any) error {
	pooled := decoders.Get().(*decoder) //nolint:errcheck // the pool holds nothing else
	defer decoders.Put(pooled)
	defer pooled.over(nil) // or the pool would keep data alive
	dec := pooled.over(data)
	if err := ShapeOf(reflect.TypeOf(v)).read(dec, reflect.ValueOf(v)); err != nil {
		return err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return Invalid("", "has more text after its end, at byte %d", dec.InputOffset())
	}
	return nil
}

func (s *Shape) read(dec *jsontext.Decoder, into reflect.Value) error {
	for into.Kind() == reflect.Pointer {
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		into = into.Elem()
	}
	switch {
	case s.Kind == reflect.Struct && dec.PeekKind() == '{':
		return s.readStruct(dec, into)
	case s.Kind == reflect.Map && dec.PeekKind() == '{':
		return s.readMap(dec, into)
	case s.Kind == reflect.Slice && dec.PeekKind() == '[':
		return s.readList(dec, into)
	}
	value, err := dec.ReadValue()
	if errors.Is(err, io.EOF) {
		return Invalid("", "is empty")
	} else if err != nil {
		return Explain(err)
	}
	switch {
	case s.Kind == reflect.Invalid:
		into.SetBytes(value.Clone())
		return checkRepeats(value)
	case s.Kind == reflect.String && into.Kind() == reflect.Slice && value.Kind() == '"':
		data, err := Base64.Decode(unquote(value))
		if into.SetBytes(data); err != nil {
			return Invalid("", "is not standard base64: %v", err)
		}
		return nil
	}
	if want, ok := s.set(into, value); !ok {
		return Invalid("", "want %s, got %s", want, describe(value))
	}
	return nil
}

func (s *Shape) set(into reflect.Value, value jsontext.Value) (want string, ok bool) {
	switch s.Kind {
	case reflect.String:
		if ok = value.Kind() == '"'; ok {
			into.SetString(string(unquote(value)))
		}
		return "text", ok
	case reflect.Bool:
		into.SetBool(value.Kind() == 't')
		return "true or false", value.Kind() == 't' || value.Kind() == 'f'
	case reflect.Float64:
		n, err := strconv.ParseFloat(string(value), 64)
		into.SetFloat(n)
		return "a finite number", err == nil
	case reflect.Int, reflect.Int64:
		n, err := strconv.ParseInt(string(value), 10, into.Type().Bits())
		into.SetInt(n)
		return "a whole number below 2^53", err == nil && -MaxInteger <= n && n <= MaxInteger
	case reflect.Slice:
		return "a list", false
	default:
		return "an object", false
	}
}

// checkRepeats looks inside a value that has no shape.
func checkRepeats(value jsontext.Value) error {
	if kind := value.Kind(); kind != '{' && kind != '[' {
		return nil
	}
	return Explain(jsontext.NewDecoder(bytes.NewBuffer(value)).SkipValue())
}

// unquote takes a string that the decoder has validated, and may return part of it.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}

func describe(value jsontext.Value) string {
	switch value.Kind() {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "the text " + Quote(string(value[1:len(value)-1]))
	default:
		return Clip(string(value), 40)
	}
}

func (s *Shape) readList(dec *jsontext.Decoder, into reflect.Value) error {
	_, _ = dec.ReadToken() // the bracket that was peeked
	into.Set(reflect.MakeSlice(into.Type(), 0, 0))
	for i := 0; dec.PeekKind() != ']'; i++ {
		if i == into.Cap() {
			into.Grow(i + 1)
		}
		into.SetLen(i + 1)
		if err := s.Element.read(dec, into.Index(i)); err != nil {
			return Within(At(i), err)
		}
	}
	_, err := dec.ReadToken()
	return Explain(err)
}

// eachMember calls read with each name, which is good only until the value is read.
func eachMember(dec *jsontext.Decoder, read func(name []byte) error) error {
	_, _ = dec.ReadToken() // the brace that was peeked
	for dec.PeekKind() != '}' {
		quoted, err := dec.ReadValue()
		if err != nil {
			return Explain(err)
		}
		if err := read(unquote(quoted)); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return Explain(err)
}

func (s *Shape) readMap(dec *jsontext.Decoder, into reflect.Value) error {
	into.Set(reflect.MakeMap(into.Type()))
	key, element := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	return eachMember(dec, func(name []byte) error {
		key.SetString(string(name))
		element.SetZero()
		if err := s.Element.read(dec, element); err != nil {
			return Within(At(key.String()), err)
		}
		before := into.Len()
		if into.SetMapIndex(key, element); into.Len() == before {
			return repeated(key.String())
		}
		return nil
	})
}

func (s *Shape) readStruct(dec *jsontext.Decoder, into reflect.Value) error {
	var seen uint64
	var ignored map[string]bool
	err := eachMember(dec, func(name []byte) error {
		i, declared := s.position[string(name)]
		switch {
		case declared && seen&(1<<i) != 0, !declared && ignored[string(name)]:
			return repeated(string(name))
		case declared:
			member := &s.Members[i]
			seen |= 1 << i
			return Within(member.Name, member.read(dec, into.FieldByIndex(member.field)))
		case !s.open:
			return s.unknown(string(name))
		case ignored == nil:
			ignored = map[string]bool{}
		}
		other := string(name)
		ignored[other] = true
		value, err := dec.ReadValue()
		if err = First(Explain(err), checkRepeats(value)); err != nil {
			return Within(At(other), err)
		}
		return nil
	})
	if missing := s.required &^ seen; err == nil && missing != 0 {
		return Invalid(s.Members[bits.TrailingZeros64(missing)].Name, "is missing")
	}
	return err
}

func repeated(name string) error { return Invalid("", "has the member %s twice", Quote(name)) }

func (s *Shape) unknown(name string) error {
	names := make([]string, len(s.Members))
	for i, member := range s.Members {
		if strings.EqualFold(member.Name, name) {
			return Invalid("", "has an unknown member %s; names are case-sensitive, so write %s", Quote(name), member.Name)
		}
		names[i] = member.Name
	}
	return Invalid("", "has an unknown member %s; the members are %s", Quote(name), strings.Join(names, ", "))
}
