// Package text makes arbitrary bytes safe to store and to show.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Clean returns s as valid UTF-8 with no NUL.
func Clean(s string) string {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	return strings.ReplaceAll(s, "\x00", "\uFFFD")
}

// Saved returns the text of a file as an editor saved it, less the byte order
// mark and carriage returns.
func Saved(data []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(Clean(string(data)), "\uFEFF"), "\r\n", "\n")
}

// Printable replaces the characters that would steer a terminal or reorder the
// text around them. Tabs and newlines stay.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line returns s on one line, with each run of white space as one space.
func Line(s string) string { return strings.Join(strings.Fields(s), " ") }

// Head returns at most the first n bytes of s, in whole characters.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, in whole characters.
func Tail(s string, n int) string {
	i := max(len(s)-n, 0)
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i++
	}
	return s[i:]
}

// Excerpt returns the start of s on one line of about n bytes.
func Excerpt(s string, n int) string {
	line := Line(Head(s, 4*n))
	if len(line) <= n && len(s) <= 4*n {
		return line
	}
	return Head(line, n) + "…"
}

// Clip keeps about n bytes of s, half from each end, and says what it left out.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head, tail := Head(s, n/2), Tail(s, n/2)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(s)-len(head)-len(tail), tail)
}

// Nearest returns the known word that is most like word.
func Nearest(word string, known []string) string {
	best, least := "", 0
	for _, k := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(Head(word, 100)), strings.ToLower(k))
		if best == "" || d < least {
			best, least = k, d
		}
	}
	return best
}
