// Package complete suggests the text at an editor's cursor. It chooses what a
// model is sent, makes the answer fit the file, and remembers it.
package complete

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// A Request is a cursor in a file.
type Request struct {
	Cwd            string
	File           string // absolute, relative to Cwd, or empty
	Prefix, Suffix string // the text on each side of the cursor, of any size
	Context        string // anything else that the model should see
	Backend, Model string // empty for the user's choice
}

func (r *Request) path() string {
	if r.File == "" {
		return ""
	} else if filepath.IsAbs(r.File) {
		return filepath.Clean(r.File)
	}
	return filepath.Join(r.Cwd, r.File)
}

// A Target is the model that answers a request, and who pays.
type Target struct {
	Client  *backend.Client
	Model   string
	Private string                    // a directory whose files are never sent
	Redact  func(string) string       // hides the backends' keys
	Charge  func(backend.Usage) error // counts a request
}

// An Engine answers requests. Its zero value is ready, and safe for concurrent use.
type Engine struct {
	mu    sync.Mutex
	files []*file // the most lately used first
}

// A scope is what files must share to lend each other snippets. It holds the
// model, so that text meant for a local one never reaches another.
type scope struct {
	cwd, backend, model string
	settings            *config.Config // what an empty backend or model meant
}

// A file is what the Engine remembers of one.
type file struct {
	scope
	path        string
	suggestions []suggestion // the newest first
	snippet     backend.Snippet
	cancel      context.CancelCauseFunc // ends its latest request to a model
}

var (
	errSuperseded = errors.New("a newer request took its place")
	errSlow       = fault.Backend.Errorf("the model gave no completion within %s; set OLLIE_COMPLETE_MODEL to a smaller one", limit.Completion)
)

// Start takes a request without blocking, and ends any earlier one for the same
// file, which then gives no text. The caller must call the result, which waits
// for the text. target is called only if a model is needed. Nothing that was
// remembered under other settings is used, since they may name another model.
func (e *Engine) Start(ctx context.Context, req Request, settings *config.Config, target func(context.Context) (Target, error)) func() (string, error) {
	path := req.path()
	e.mu.Lock()
	defer e.mu.Unlock()
	f := e.file(scope{filepath.Clean(req.Cwd), req.Backend, req.Model, settings}, path)
	if f.cancel != nil && path != "" {
		f.cancel(errSuperseded)
	}
	if text, ok := f.recall(&req); ok {
		return func() (string, error) { return text, nil }
	}
	ctx, cancel := context.WithCancelCause(ctx)
	f.cancel = cancel
	return func() (string, error) {
		defer cancel(nil)
		text, err := e.ask(ctx, f, &req, target)
		if errors.Is(context.Cause(ctx), errSuperseded) {
			return "", nil
		}
		return text, err
	}
}

// file finds or makes a file, and moves it to the front.
func (e *Engine) file(in scope, path string) *file {
	i := slices.IndexFunc(e.files, func(f *file) bool { return f.path == path && f.scope == in })
	if i < 0 {
		e.files = append(e.files[:min(len(e.files), limit.CompletedFiles-1)], &file{scope: in, path: path})
		i = len(e.files) - 1
	}
	f := e.files[i]
	copy(e.files[1:], e.files[:i])
	e.files[0] = f
	return f
}

func (e *Engine) ask(ctx context.Context, f *file, req *Request, target func(context.Context) (Target, error)) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit.Completion, errSlow)
	defer cancel()
	t, err := target(ctx)
	if err != nil {
		return "", err
	}
	if isSecret(f.path, t.Private) || holdsKey(req.Prefix) || holdsKey(req.Suffix) {
		return "", nil
	}
	s := suggestion{before: front(req.Prefix), after: back(req.Suffix), context: extra(req.Context)}
	s.whole = len(s.before) == len(req.Prefix)
	at := newCursor(f.name(), t.Redact(s.before), t.Redact(s.after))
	snippets := e.trade(f, at.snippet())
	if strings.TrimSpace(s.context) != "" && !holdsKey(req.Context) {
		snippets = append(snippets, backend.Snippet{Name: "context", Text: t.Redact(s.context)})
	}

	var judged int
	reply, native, err := t.Client.Fill(ctx, at.gap(t, snippets), func(answer string, native bool) bool {
		end := strings.LastIndexByte(answer, '\n') + 1
		if end == judged {
			return true
		}
		judged = end
		_, ended := at.fit(answer[:end], native)
		return !ended
	})
	if errors.Is(err, errSlow) && reply.Content != "" {
		reply.Truncated, err = true, nil
	}
	if err := cmp.Or(t.Charge(reply.Usage), err); err != nil {
		return "", err
	}
	if end := strings.LastIndexByte(reply.Content, '\n'); reply.Truncated && end > 0 {
		reply.Content = reply.Content[:end] // half a line helps nobody
	}
	s.text, _ = at.fit(reply.Content, native)
	e.mu.Lock()
	defer e.mu.Unlock()
	f.remember(s)
	return s.text, nil
}

// name is what the model is told that the file is called.
func (f *file) name() string {
	if name, inside := strings.CutPrefix(f.path, f.cwd+"/"); inside || f.path == "" {
		return name
	}
	return filepath.Base(f.path)
}

// trade keeps a file's snippet, and returns those of the latest other files in
// its scope. They stay the same for as long as someone types in this one.
func (e *Engine) trade(f *file, own backend.Snippet) (others []backend.Snippet) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if f.path != "" { // text with no name could be any file's
		f.snippet = own
	}
	for _, other := range e.files {
		if other != f && other.scope == f.scope && other.snippet.Text != "" && len(others) < limit.Snippets {
			others = append(others, other.snippet)
		}
	}
	slices.Reverse(others)
	return others
}
