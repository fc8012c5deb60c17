package complete

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ollie/runtime/limit"
)

var (
	cursorToken = regexp.MustCompile(`(?i)<\|?/?(user_)?cursor(_is_here)?\|?>|<[|｜]?fim[_▁](middle|hole)[|｜]?>`)
	endToken    = regexp.MustCompile(`<[|｜](endoftext|im_end|eot_id|end▁of▁sentence|file_sep|fim[_▁]\w+)[|｜]>| ?<EOT>`)
	fence       = regexp.MustCompile("(?m)^[ \t]*```+[\\w+#.-]*[ \t]*$\n?")
	inlineFence = regexp.MustCompile("^\\s*(?:```([^`\n]+)```)\\s*$")
	sentence    = regexp.MustCompile(`^\s*((Sure|Certainly|Of course)[,!.]|[A-Z][a-z']*[,!]? [a-z']+,? \S+ [^\n]*([:.!?] *(\n|$)|\. [A-Z])|Here('s| is) )`)
	quoting     = regexp.MustCompile("//|#|--|;;|<!--|^\\s*\\*|[\"'`>]")
)

// fit turns a model's answer into text that can be inserted at the cursor.
// Given the whole lines of an answer that is still coming, it reports whether
// the rest can add anything.
func (c *cursor) fit(answer string, native bool) (text string, ended bool) {
	text = strings.ReplaceAll(answer, "\r\n", "\n")
	if echo, ok := strings.CutPrefix(text, c.heading()); ok {
		text = strings.TrimLeft(echo, "\n")
	}
	if strings.ContainsRune(text, '<') {
		text = cursorToken.ReplaceAllString(text, "")
		if at := endToken.FindStringIndex(text); at != nil {
			text, ended = text[:at[0]], true
		}
	}
	text, closed, talk := c.unfence(text, native)
	if talk && !c.inWords() {
		return "", ended || strings.Count(text, "\n") > limit.CompletionLines // a fence may yet come
	}
	text, repeating := c.dropPrefix(text, native)
	text, cut := c.block(c.reindent(text, native))
	if text = c.dropRest(text); blank(text) {
		text = ""
	}
	if c.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, ended || closed || cut && !talk && !repeating
}

// unfence returns what is inside a code fence, and whether that is closed. With
// no fence, talk says that a chat model is speaking in sentences.
func (c *cursor) unfence(text string, native bool) (code string, closed, talk bool) {
	prose := slices.Contains([]string{".md", ".markdown", ".mdx", ".txt", ".rst", ".org", ".adoc", ".tex"}, strings.ToLower(filepath.Ext(c.name)))
	if !strings.Contains(text, "```") {
		return text, false, !native && !prose && sentence.MatchString(text)
	}
	if inline := inlineFence.FindStringSubmatch(text); inline != nil {
		return inline[1], true, false
	}
	first := fence.FindStringIndex(text)
	switch {
	case first == nil, prose && (native || !blank(text[:first[0]])): // there, fences are part of the file
		return text, false, false
	case !blank(text[:first[0]]) && (native || !sentence.MatchString(text) && strings.TrimSpace(text[first[0]:first[1]]) == "```"):
		return text[:first[0]], true, false // it closes one that was never opened
	}
	code = text[first[1]:]
	if second := fence.FindStringIndex(code); second != nil {
		return code[:second[0]], true, false
	}
	return code, false, false
}

// inWords reports whether the cursor may be in a comment, a string or markup,
// where a sentence is a fair completion.
func (c *cursor) inWords() bool {
	return filepath.Ext(c.name) == "" || quoting.MatchString(c.line) || strings.Count(c.prefix, `"""`)%2 == 1 ||
		strings.LastIndex(c.prefix, "/*") > strings.LastIndex(c.prefix, "*/")
}

// dropPrefix removes a repeat of the text before the cursor, however it is
// spaced. repeating says that all the text so far may be the start of one.
func (c *cursor) dropPrefix(text string, native bool) (rest string, repeating bool) {
	if blank(text) {
		return text, false
	}
	lineStart := len(c.prefix) - len(c.line)
	previous := '\n'
	for i, r := range c.prefix {
		// A chat model may also start again from a word of the cursor's line.
		startsLine, startsWord := previous == '\n', !native && i > lineStart && isWord(r) && !isWord(previous)
		if previous = r; !startsLine && !startsWord {
			continue
		}
		left, unmatched := skipAlike(text, c.prefix[i:])
		repeating = repeating || blank(left)
		if tail := strings.TrimSpace(c.prefix[i:]); unmatched != "" || len(tail) < 2 || !strings.ContainsFunc(tail, isWord) {
			continue
		}
		// The space between the last word and the cursor is there already.
		for range strings.Count(c.prefix[len(strings.TrimRight(c.prefix, space)):], "\n") {
			left = strings.TrimPrefix(strings.TrimLeft(left, " \t"), "\n")
		}
		return left, false
	}
	return text, repeating
}

// skipAlike returns what is left of a and b after their common start, white
// space apart.
func skipAlike(a, b string) (string, string) {
	for {
		next := strings.TrimLeft(a, space)
		if b = strings.TrimLeft(b, space); b == "" || next == "" || next[0] != b[0] {
			return a, b
		}
		a, b = next[1:], b[1:]
	}
}

// block keeps the lines that belong to the cursor's block, and reports whether
// it found their end. Within a line, that is the rest of the line.
func (c *cursor) block(text string) (string, bool) {
	lines := strings.Split(text, "\n")
	if !blank(c.rest) {
		return lines[0], len(lines) > 1
	}
	following, _, _ := strings.Cut(strings.TrimLeft(c.suffix[len(c.rest):], "\n"), "\n")
	following = strings.TrimRight(following, space)
	base, open, end := -1, 0, len(lines)
	for i, line := range lines {
		whole := strings.TrimRight(line, space)
		if i == 0 {
			whole = strings.TrimRight(c.line+line, space)
		}
		if whole == "" {
			continue
		}
		depth := len(indent(whole))
		repeats := whole == following && open <= 0 && (i > 0 || blank(c.line))
		if repeats || depth < base || i >= limit.CompletionLines || depth == 0 && base == 0 && blank(lines[i-1]) && i > 1 {
			end = i
			break
		}
		if open += brackets(line); base < 0 {
			base = depth
		}
	}
	return strings.TrimRight(strings.Join(lines[:end], "\n"), space), end < len(lines)
}

// dropRest removes a repeat of the text after the cursor on its line. A bracket
// that closes one of the answer's own is no repeat.
func (c *cursor) dropRest(text string) string {
	rest := strings.TrimSpace(c.rest)
	if rest == "" {
		return text
	}
	previous := ' '
	for i, r := range text {
		tail := strings.TrimRight(text[i:], space)
		repeats := tail == rest && (!isWord(previous) || !isWord(r)) ||
			tail != "" && strings.HasPrefix(rest, tail) && !strings.ContainsFunc(tail, isWord) ||
			strings.HasPrefix(tail, rest) && strings.ContainsAny(rest, closers)
		if previous = r; repeats && brackets(text[:i]) <= 0 && strings.Count(c.line+text[:i]+rest, `"`)%2 == 0 {
			return strings.TrimSuffix(text[:i], indent(c.rest))
		}
	}
	return text
}

const (
	space   = " \t\n"
	openers = "([{"
	closers = ")]}"
)

// brackets returns how many more brackets s opens than it closes.
func brackets(s string) (open int) {
	for _, r := range s {
		if strings.ContainsRune(openers, r) {
			open++
		} else if strings.ContainsRune(closers, r) {
			open--
		}
	}
	return open
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func isWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}
