package standard

import (
	"fmt"
	"io"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

func (r *repo) text(name string) (text []byte, err error) {
	err = r.read(name, func(file io.Reader) error {
		if text, err = io.ReadAll(io.LimitReader(document.TextReader(file), document.MaxFileBytes+1)); len(text) > document.MaxFileBytes {
			return fmt.Errorf("is larger than the limit of %d MiB", document.MaxFileBytes>>20)
		}
		return err
	})
	return text, err
}

// decode reads one of rollcall's own formats, from JSON or YAML.
func (r *repo) decode(name string, v any) error {
	data, err := r.text(name)
	if err != nil {
		return err
	}
	if !strings.EqualFold(path.Ext(name), ".json") {
		data, err = document.FromYAML(data, document.ShapeOf(reflect.TypeOf(v)), nil)
		if err == nil {
			data, err = withoutNulls(data)
		}
	}
	if err == nil {
		var written any
		_ = json.Unmarshal(data, &written) // Decode words the fault
		err = document.First(checkCase(written, document.ShapeOf(reflect.TypeOf(v))), document.Decode(data, v))
	}
	if schema, ok := v.(document.Schema); ok && err == nil {
		err = schema.Check()
	}
	return author.InFile(name, err)
}

// withoutNulls drops an object's empty members, as YAML has where every line beneath a name is a comment.
func withoutNulls(data []byte) ([]byte, error) {
	var members map[string]jsontext.Value
	if jsontext.Value(data).Kind() != '{' {
		return data, nil
	} else if err := json.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	maps.DeleteFunc(members, func(_ string, value jsontext.Value) bool { return value.Kind() == 'n' })
	return json.Marshal(members, json.Deterministic(true))
}

// checkCase refuses Limits for limits. An open format would ignore it, and so
// turn a deviation into a waiver of the whole control.
func checkCase(value any, shape *document.Shape) error {
	if shape == nil {
		return nil
	}
	list, _ := value.([]any)
	for i, item := range list {
		if err := checkCase(item, shape.Element); err != nil {
			return document.Within(document.At(i), err)
		}
	}
	object, _ := value.(map[string]any)
	for _, member := range shape.Members {
		for name := range object {
			if name != member.Name && strings.EqualFold(name, member.Name) {
				return document.Invalid("", "has the member %s; names are case-sensitive, so write %s", document.Quote(name), member.Name)
			}
		}
		if err := checkCase(object[member.Name], shape.Member(member.Name)); err != nil {
			return document.Within(member.Name, err)
		}
	}
	return nil
}

// decodeOne reads the one file of a kind, once.
func decodeOne[T any](r *repo, kind string) (*T, error) {
	return once(r, kind, func() (*T, error) {
		v := new(T)
		name, err := r.findOne(kind)
		if err == nil {
			err = r.decode(name, v)
		}
		return v, err
	})
}

// eachLine reads every JSON Lines file of a kind.
func eachLine[T any](r *repo, kind string, use func(name string, line *T) error) error {
	names, err := r.find(kind)
	for _, name := range names {
		if err == nil {
			err = r.read(name, func(file io.Reader) error {
				return results.EachLine(document.TextReader(file), func(line *T) error { return use(name, line) })
			})
		}
	}
	return err
}

func (r *repo) page(name string) (*results.Page, error) {
	return once(r, "page "+name, func() (page *results.Page, err error) {
		err = r.read(name, func(file io.Reader) error {
			if page, err = results.ReadPage(document.TextReader(file)); err == nil {
				dropOwnGuidance(page)
			}
			return err
		})
		return page, err
	})
}

func (r *repo) pageOf(kind string) (string, *results.Page, error) {
	name, err := r.findOne(kind)
	if err != nil {
		return "", nil, err
	}
	page, err := r.page(name)
	return name, page, err
}

type resultFile struct {
	name string
	*results.File
}

// results reads every file of a kind, each of which must be in one of the formats.
func (r *repo) results(kind string, formats ...string) ([]resultFile, error) {
	return once(r, kind, func() ([]resultFile, error) {
		names, err := r.find(kind)
		files := make([]resultFile, len(names))
		for i, name := range names {
			if files[i].name = name; err == nil {
				err = r.read(name, func(file io.Reader) (err error) {
					if files[i].File, err = results.Read(file); err == nil && !slices.Contains(formats, files[i].Format) {
						err = fmt.Errorf("is in the format %s; want %s", files[i].Format, strings.Join(formats, " or "))
					}
					return err
				})
			}
		}
		return files, err
	})
}
