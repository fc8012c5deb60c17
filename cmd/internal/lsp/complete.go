package lsp

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"ollie/dbusapi/client"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// pathOf returns a URI's path, and whether that is on this machine.
func pathOf(uri string) (path string, local bool) {
	u, err := url.Parse(uri)
	if err != nil || u.Path == "" {
		return uri, false
	}
	return filepath.Clean(text.Clean(u.Path)), u.Scheme == "file"
}

func (s *server) setFolders(folders []resource, open bool) {
	for _, folder := range folders {
		if path, local := pathOf(folder.URI); local {
			s.folders[path] = open
		}
	}
}

// folderOf returns the innermost workspace folder that holds a file.
func (s *server) folderOf(path string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if s.folders[dir] {
			return dir
		}
	}
	return s.cwd
}

// complete sends the request to the daemon at once, and replies when it has.
func (s *server) complete(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request, uri string, at position) {
	document := s.documents[uri]
	cursor := offset(document, at)
	before := document[:cursor]
	at.Character = units(before[strings.LastIndexAny(before, "\r\n")+1:])
	prefix, suffix := text.Clean(text.Tail(before, limit.EditorWindow)), text.Clean(text.Head(document[cursor:], limit.EditorWindow))
	path, _ := pathOf(uri)

	asking, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	s.waiting[req.ID] = cancel
	s.mu.Unlock()
	wait := s.bus.Start(asking, client.Manager+".Complete", s.folderOf(path), text.Clean(path), prefix, suffix, "")
	go func() {
		defer cancel()
		completion, err := client.Value[string](wait())
		s.mu.Lock()
		delete(s.waiting, req.ID)
		s.mu.Unlock()
		if asking.Err() != nil {
			_ = conn.ReplyWithError(ctx, req.ID, &jsonrpc2.Error{Code: codeCancelled, Message: "cancelled"})
			return
		}
		if err != nil || completion != "" {
			s.complain(ctx, conn, err)
		}
		if req.Method == "textDocument/completion" {
			_ = conn.Reply(ctx, req.ID, menu(completion, lastWord(prefix), at))
		} else {
			_ = conn.Reply(ctx, req.ID, ghost(completion, at))
		}
	}()
}

// complain shows an error once, not at every keystroke. nil says that all is well again.
func (s *server) complain(ctx context.Context, conn *jsonrpc2.Conn, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.complaint = ""
	} else if err.Error() != s.complaint {
		s.complaint = err.Error()
		_ = conn.Notify(ctx, "window/showMessage", object{"type": messageWarning, "message": "ollie: " + text.Printable(s.complaint)})
	}
}

// ghost is an inline completion. Editors give it the file's line ends
// themselves, and Neovim would keep a \r as text.
func ghost(completion string, at position) object {
	items := []object{}
	if completion != "" {
		items = append(items, object{"insertText": strings.ReplaceAll(completion, "\r\n", "\n"), "range": span{at, at}})
	}
	return object{"items": items}
}

// menu is a plain completion. It starts with the word that is being typed,
// since editors filter by that.
func menu(completion, word string, at position) object {
	items := []object{}
	if completion != "" {
		whole, start := word+completion, position{at.Line, at.Character - units(word)}
		items = append(items, object{
			"label": text.Excerpt(whole, 80), "kind": kindText, "detail": "ollie", "documentation": whole, "filterText": whole[:lineLength(whole)],
			"textEdit": object{"range": span{start, at}, "newText": whole}, "insertTextMode": insertUnindented,
		})
	}
	return object{"isIncomplete": true, "items": items}
}
