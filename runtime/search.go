package runtime

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ollie/runtime/fault"
	"ollie/runtime/grep"
	"ollie/runtime/limit"
)

// A Hit is a line of a live session's chat, or of a transcript.
type Hit struct {
	Session, Transcript string
	Line                int64
	Text                string
}

// Search finds text, in any case, in the chats and then the transcripts, newest
// first. It wakes no session. more says that it stopped at limit.Matches.
func (m *Manager) Search(ctx context.Context, wanted string) (hits []Hit, more bool, err error) {
	pattern, err := grep.Compile("(?i)" + regexp.QuoteMeta(wanted))
	if err != nil || strings.TrimSpace(wanted) == "" || strings.Contains(wanted, "\n") || len(wanted) > limit.Note {
		return nil, false, fault.Invalid.Errorf("invalid search: give one line of text")
	}
	searcher := pattern.Searcher()
	search := func(in Hit, open func() (io.ReadCloser, error)) {
		if len(hits) > limit.Matches {
			return
		}
		r, err := open()
		if err != nil {
			return // it has no chat yet, or has just been killed
		}
		defer r.Close()
		for number, line := range searcher.Lines(ctx, r) {
			in.Line, in.Text = int64(number), line
			if hits = append(hits, in); len(hits) > limit.Matches {
				return
			}
		}
	}
	for _, s := range slices.Backward(m.Sessions()) {
		search(Hit{Session: s.ID()}, func() (io.ReadCloser, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.journal.OpenChat()
		})
	}
	cfg, _ := m.Config.Load() // only a path is needed
	transcripts, _ := os.ReadDir(cfg.Transcripts())
	for _, e := range slices.Backward(transcripts) {
		if path := filepath.Join(cfg.Transcripts(), e.Name()); e.Type().IsRegular() {
			search(Hit{Transcript: path}, func() (io.ReadCloser, error) { return os.Open(path) })
		}
	}
	return hits[:min(len(hits), limit.Matches)], len(hits) > limit.Matches, ctx.Err()
}

func searchCommand(ctx context.Context, s *Session, wanted string) (string, error) {
	hits, more, err := s.m.Search(ctx, wanted)
	list := table(hits, "nothing found", func(h Hit) string {
		return fmt.Sprintf("%s:%d: %s", cmp.Or(h.Session, h.Transcript), h.Line, h.Text)
	})
	if more {
		list += "and more"
	}
	return list, err
}
