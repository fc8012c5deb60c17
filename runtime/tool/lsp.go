package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ollie/runtime/limit"
	"ollie/runtime/lsp"
	"ollie/runtime/sandbox"
)

type question func(context.Context, *lsp.Document) ([]lsp.Finding, error)

func diagnose(ctx context.Context, d *lsp.Document) ([]lsp.Finding, error) { return d.Diagnostics(ctx) }

type diagnosticsArgs struct {
	Path string `json:"path"`
}

func lspDiagnostics() Tool {
	return define("lsp_diagnostics", "List a source file's errors and warnings.", func(ctx context.Context, h Host, a diagnosticsArgs) (string, error) {
		return answer(ctx, h, a.Path, "no errors or warnings", diagnose)
	}).reading()
}

type placeArgs struct {
	Path   string `json:"path"`
	Line   int    `json:"line" doc:"From 1"`
	Symbol string `json:"symbol" doc:"A name on that line"`
}

func lspLocate(what, description string) Tool {
	return define("lsp_"+what, description, func(ctx context.Context, h Host, a placeArgs) (string, error) {
		return answer(ctx, h, a.Path, "found no "+what, func(ctx context.Context, d *lsp.Document) ([]lsp.Finding, error) {
			return d.Locate(ctx, what, a.Line, a.Symbol)
		})
	}).reading()
}

type symbolsArgs struct {
	Path  string `json:"path" doc:"A source file; with a query, any in the language"`
	Query string `json:"query,omitempty" doc:"A name to find in the whole project"`
}

func lspSymbols() Tool {
	return define("lsp_symbols", "Outline a source file, or find a symbol by name.", func(ctx context.Context, h Host, a symbolsArgs) (string, error) {
		return answer(ctx, h, a.Path, "found no symbols", func(ctx context.Context, d *lsp.Document) ([]lsp.Finding, error) {
			return d.Symbols(ctx, a.Query)
		})
	}).reading()
}

// answer puts a question to the server of a file, and words what it finds.
func answer(ctx context.Context, h Host, path, none string, q question) (string, error) {
	box, err := h.Box(ctx, None)
	if err != nil {
		return "", err
	}
	found, err := consult(ctx, h, box, absolute(box, path), q)
	if err != nil {
		return "", err
	} else if len(found) == 0 {
		return none, nil
	}
	return listFindings(ctx, box, found, limit.Matches)
}

func consult(ctx context.Context, h Host, box *sandbox.Box, path string, q question) (found []lsp.Finding, err error) {
	v := visit{Tool: surveyJob, Dir: box.Dir, Home: box.Home(), Path: path}
	if err := box.Do(ctx, v, &v); err != nil {
		return nil, box.Explain(path, err)
	}
	err = h.LanguageServers().Ask(ctx, box, lsp.Source{Path: path, Text: v.Result, Stamps: v.Stamps}, func(ctx context.Context, d *lsp.Document) error {
		found, err = q(ctx, d)
		return err
	})
	return found, err
}

func listFindings(ctx context.Context, box *sandbox.Box, found []lsp.Finding, most int) (string, error) {
	v := visit{Tool: quoteJob, Dir: box.Dir, Findings: found[:min(len(found), most)]}
	err := box.Do(ctx, v, &v)
	if len(found) > most {
		v.Result += fmt.Sprintf("[and %d more]", len(found)-most)
	}
	return v.Result, err
}

// watchErrors is called before a file is changed. Where its language server is
// running, what it returns words the errors that the change brought.
func watchErrors(ctx context.Context, h Host, box *sandbox.Box, path string) func() string {
	if !h.LanguageServers().Running(box, path) {
		return func() string { return "" }
	}
	slow := errors.New("the language server was too slow")
	look := func() ([]lsp.Finding, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, limit.LSPEdit, slow)
		defer cancel()
		return consult(ctx, h, box, path, diagnose)
	}
	before, err := look() // a new file has none
	return func() string {
		var after []lsp.Finding
		if !errors.Is(err, slow) {
			after, err = look()
		}
		if err != nil {
			return "\n[not checked for errors: " + err.Error() + "]"
		}
		// Lines move, so an old error is known by its words.
		after = slices.DeleteFunc(after, func(f lsp.Finding) bool {
			i := slices.IndexFunc(before, func(old lsp.Finding) bool { return old.Text == f.Text })
			if i >= 0 {
				before = slices.Delete(before, i, i+1)
			}
			return i >= 0 || !strings.HasPrefix(f.Text, "error")
		})
		if len(after) == 0 {
			return ""
		}
		list, _ := listFindings(ctx, box, after, limit.NewErrors) // the edit stands, whatever befalls this
		return "\nnew errors:\n" + list
	}
}
