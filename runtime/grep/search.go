package grep

import (
	"bytes"
	"context"
	"io"
	"iter"

	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// A Searcher searches one text after another, in the same buffers.
type Searcher struct {
	*Pattern
	buffer, folded []byte
}

// Searcher returns a Searcher for one goroutine.
func (p *Pattern) Searcher() *Searcher { return &Searcher{Pattern: p, buffer: make([]byte, 256<<10)} }

// Lines yields the number of each matching line, and the part of it around the
// match. It stops at a NUL, which text does not have.
func (s *Searcher) Lines(ctx context.Context, r io.Reader) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for held, number := 0, 1; ctx.Err() == nil; {
			n, err := io.ReadFull(r, s.buffer[held:])
			if bytes.IndexByte(s.buffer[held:held+n], 0) >= 0 {
				return
			}
			held += n
			whole := held
			if last := bytes.LastIndexByte(s.buffer[:held], '\n'); err == nil && last >= 0 {
				whole = last + 1
			} else if err == nil && held < limit.EditedFile {
				s.buffer = append(s.buffer, make([]byte, held)...)
				continue
			}
			counted := 0
			for start, line := range s.matches(s.buffer[:whole], &s.folded) {
				number += bytes.Count(s.buffer[counted:start], []byte("\n"))
				if counted = start; !yield(number, s.excerpt(line)) {
					return
				}
			}
			if err != nil {
				return
			}
			number += bytes.Count(s.buffer[counted:whole], []byte("\n"))
			held = copy(s.buffer, s.buffer[whole:held])
		}
	}
}

const shown = 300 // bytes of a line

func (s *Searcher) excerpt(line []byte) string {
	if len(line) <= shown {
		return text.Clean(string(line))
	}
	from := max(s.re.FindIndex(line)[0]-shown/3, 0)
	part := text.Head(text.Tail(string(line[:min(from+shown+4, len(line))]), min(shown+4, len(line)-from)), shown)
	if from > 0 {
		part = "…" + part
	}
	return text.Clean(part) + "…"
}
