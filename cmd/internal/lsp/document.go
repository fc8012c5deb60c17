package lsp

import (
	"strings"
	"unicode"
	"unicode/utf16"
)

// A position counts lines, and UTF-16 units within one. Every editor takes those.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

// A change replaces a span of a document, or with none all of it.
type change struct {
	Range *span
	Text  string
}

func (c change) apply(document string) string {
	if c.Range == nil {
		return c.Text
	}
	start := offset(document, c.Range.Start)
	return document[:start] + c.Text + document[max(start, offset(document, c.Range.End)):]
}

// offset returns the byte at a position. One past the end of its line, or of
// the document, is that end.
func offset(document string, p position) int {
	start := 0
	for range p.Line {
		if start += lineLength(document[start:]); start == len(document) {
			return start
		}
		if strings.HasPrefix(document[start:], "\r\n") {
			start++
		}
		start++
	}
	line := document[start:][:lineLength(document[start:])]
	for i, r := range line {
		if p.Character -= utf16.RuneLen(r); p.Character < 0 {
			return start + i
		}
	}
	return start + len(line)
}

// lineLength returns the bytes before the first \n or \r.
func lineLength(s string) int {
	s, _, _ = strings.Cut(s, "\n")
	s, _, _ = strings.Cut(s, "\r")
	return len(s)
}

func units(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// lastWord returns the part of a name that s ends in.
func lastWord(s string) string {
	return s[len(strings.TrimRightFunc(s, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })):]
}
