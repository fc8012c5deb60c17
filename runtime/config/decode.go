package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"ollie/runtime/text"
)

// Decode fills the struct that into points to from YAML. An error names the
// line and the field, and never quotes a value, which could be a key. Fields
// that the struct lacks are returned as messages that name the nearest one.
func Decode(source string, into any) (unknown []string, err error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source), &doc); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(doc.Content) == 0 {
		return nil, nil
	}
	return decodeNode(doc.Content[0], into)
}

// DecodeJSON is Decode for JSON, which may have comments and trailing commas.
func DecodeJSON(source string, into any) (unknown []string, err error) {
	doc, err := hujson.Parse([]byte(source))
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return decodeNode(nodeOf(doc, source), into)
}

func nodeOf(v hujson.Value, source string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: 1 + strings.Count(source[:v.StartOffset], "\n")}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, member := range value.Members {
			n.Content = append(n.Content, nodeOf(member.Name, source), nodeOf(member.Value, source))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range value.Elements {
			n.Content = append(n.Content, nodeOf(element, source))
		}
	case hujson.Literal:
		if n.Value = value.String(); value.Kind() == '"' {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	n.Tag = n.ShortTag()
	return n
}

func decodeNode(doc *yaml.Node, into any) (unknown []string, err error) {
	if err := check(doc, reflect.TypeOf(into), "", &unknown); err != nil {
		return nil, err
	}
	if err := doc.Decode(into); err != nil {
		return nil, errors.New(text.Line(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")))
	}
	return unknown, nil
}

// check compares a node with the type that it will be decoded into.
func check(n *yaml.Node, t reflect.Type, path string, unknown *[]string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := strings.TrimPrefix(path, ".")
	switch {
	case n.Kind == yaml.AliasNode || n.Tag == "!!null":
	case reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
		if err := n.Decode(reflect.New(t).Interface()); err != nil {
			return fmt.Errorf("line %d: %s: %w", n.Line, name, err)
		}
	case n.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice:
		for i, item := range n.Content {
			if err := check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i), unknown); err != nil {
				return err
			}
		}
	case n.Kind == yaml.MappingNode && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return checkMapping(n, t, path, unknown)
	case n.Decode(reflect.New(t).Interface()) != nil || n.Tag == "!!float" && t.Kind() == reflect.Int:
		if name == "" {
			name = "the file"
		}
		return fmt.Errorf("line %d: %s must be %s", n.Line, name, describe(t))
	}
	return nil
}

func checkMapping(n *yaml.Node, t reflect.Type, path string, unknown *[]string) error {
	fields := map[string]reflect.Type{}
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" && name != "-" {
				fields[name] = f.Type
			}
		}
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, field := pair[0], fields[pair[0].Value]
		if t.Kind() == reflect.Map {
			field = t.Elem()
		}
		if key.Tag == "!!merge" {
			continue
		}
		if field == nil {
			// "key:secret", typed without its space, reads as a field's name.
			name, _, _ := strings.Cut(key.Value, ":")
			*unknown = append(*unknown, fmt.Sprintf("line %d: unknown field %q%s; did you mean %q?",
				key.Line, name, strings.Replace(path, ".", " in ", 1), text.Nearest(name, slices.Sorted(maps.Keys(fields)))))
		} else if err := check(pair[1], field, path+"."+key.Value, unknown); err != nil {
			return err
		}
	}
	return nil
}

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[time.Duration]() {
		return "a time with its unit, such as 90s"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	default:
		return "a set of `name: value` fields"
	}
}

// Strings is a list that may be written as a single string.
type Strings []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Strings) UnmarshalYAML(n *yaml.Node) error {
	if n.Tag == "!!str" {
		*s = Strings{n.Value}
		return nil
	}
	if n.Decode((*[]string)(s)) != nil {
		return errors.New("must be a string or a list of strings")
	}
	return nil
}
