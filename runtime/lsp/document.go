package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"ollie/runtime/text"
)

// A Document is a file that is open in its server.
type Document struct {
	server *server
	Source
}

// A Finding is a place, and what the server says of it.
type Finding struct {
	Path string
	Line int // from 1
	Text string
}

func (d *Document) params() object { return object{"textDocument": object{"uri": uriOf(d.Path)}} }

func lineOf(span gjson.Result) int { return int(span.Get("start.line").Int()) + 1 }

// Diagnostics returns the file's errors and warnings. Each Text starts with which it is.
func (d *Document) Diagnostics(ctx context.Context) (found []Finding, err error) {
	var list gjson.Result
	switch {
	case d.server.relays:
		return d.typeScript(ctx)
	case d.server.pulls:
		list, err = d.server.call(ctx, "textDocument/diagnostic", d.params())
		list = list.Get("items")
	default:
		list, err = d.published(ctx)
	}
	for _, item := range list.Array() {
		if severity := map[int64]string{0: "error", 1: "error", 2: "warning"}[item.Get("severity").Int()]; severity != "" {
			found = append(found, Finding{d.Path, lineOf(item.Get("range")), severity + ": " + text.Excerpt(item.Get("message").Str, 500)})
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return a.Line - b.Line })
	return found, err
}

const relay = "typescript.tsserverRequest"

// typeScript asks for the diagnostics in TypeScript's own protocol. Its language
// server publishes an empty list at once, and type errors any time later.
func (d *Document) typeScript(ctx context.Context) (found []Finding, err error) {
	for _, kind := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		reply, err := d.server.call(ctx, "workspace/executeCommand", object{"command": relay, "arguments": []any{kind, object{"file": uriOf(d.Path)}}})
		if err != nil {
			return nil, err
		} else if !reply.Get("body").IsArray() {
			return nil, fmt.Errorf("it did not check the file: %s", text.Excerpt(reply.Raw, 200))
		}
		for _, item := range reply.Get("body").Array() {
			if severity := item.Get("category").Str; severity == "error" || severity == "warning" {
				found = append(found, Finding{d.Path, int(item.Get("start.line").Int()), severity + ": " + text.Excerpt(item.Get("text").Str, 500)})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return a.Line - b.Line })
	return found, nil
}

// settling is how long a server must be silent for its last word to count.
// Many publish the syntax errors first, and the rest a moment later.
const settling = 400 * time.Millisecond

func (d *Document) published(ctx context.Context) (list gjson.Result, err error) {
	for silence := (<-chan time.Time)(nil); ; silence = time.After(settling) {
		select {
		case list = <-d.server.published:
		case <-silence:
			return list, nil
		case <-d.server.Done():
			return list, fmt.Errorf("it ended unexpectedly: %s", d.server.Complaint())
		case <-ctx.Done():
			return list, context.Cause(ctx)
		}
	}
}

// Locate returns the definition or the references of a symbol on a line.
func (d *Document) Locate(ctx context.Context, what string, line int, symbol string) (found []Finding, err error) {
	params := d.params()
	if params["position"], err = d.position(line, symbol); err != nil {
		return nil, err
	}
	if what == "references" {
		params["context"] = object{"includeDeclaration": true}
	}
	places, err := d.server.call(ctx, "textDocument/"+what, params)
	for _, place := range places.Array() {
		found = append(found, Finding{Path: pathOf(place.Get("uri").Str), Line: lineOf(place.Get("range"))})
	}
	slices.SortFunc(found, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	return slices.Compact(found), err
}

// position finds a symbol by its name, since models cannot count columns. Of
// pkg.Name it points at Name. The protocol counts in UTF-16.
func (d *Document) position(line int, symbol string) (object, error) {
	lines := strings.Split(d.Text, "\n")
	if line < 1 || line > len(lines) {
		return nil, fmt.Errorf("the file has no line %d", line)
	} else if symbol == "" {
		return nil, errors.New("the symbol is empty")
	}
	at := regexp.MustCompile(`(?:^|[^\pL\pN_])(` + regexp.QuoteMeta(symbol) + `)(?:$|[^\pL\pN_])`).FindStringSubmatchIndex(lines[line-1])
	if at == nil {
		return nil, fmt.Errorf("%q is not on line %d, which is: %s", symbol, line, text.Excerpt(lines[line-1], 200))
	}
	before := lines[line-1][:at[2]+strings.LastIndexAny(symbol, ".:>")+1]
	return object{"line": line - 1, "character": len(utf16.Encode([]rune(before)))}, nil
}

const symbolKinds = "symbol file module namespace package class method property field constructor enum interface function variable " +
	"constant string number boolean array object key null member struct event operator type"

// Symbols returns the file's outline, or with a query the project's symbols that match it.
func (d *Document) Symbols(ctx context.Context, query string) (found []Finding, err error) {
	method, params := "textDocument/documentSymbol", d.params()
	if query != "" {
		method, params = "workspace/symbol", object{"query": query}
	}
	symbols, err := d.server.call(ctx, method, params)
	kinds := strings.Fields(symbolKinds)
	var add func(symbols gjson.Result, within string)
	add = func(symbols gjson.Result, within string) {
		for _, s := range symbols.Array() {
			name, kind := within+s.Get("name").Str, kinds[s.Get("kind").Uint()%uint64(len(kinds))]
			f := Finding{d.Path, lineOf(s.Get("selectionRange")), text.Excerpt(kind+" "+name+" "+s.Get("detail").Str, 300)}
			if place := s.Get("location"); place.Exists() {
				f.Path, f.Line = pathOf(place.Get("uri").Str), lineOf(place.Get("range"))
			}
			found = append(found, f)
			add(s.Get("children"), name+".")
		}
	}
	add(symbols, "")
	return found, err
}
