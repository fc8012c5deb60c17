// Package grep finds the lines of a text that match a regular expression.
package grep

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Pattern finds the lines that match a regular expression. Go's regexp
// is slow, so it only sees lines that hold a literal which any match must have.
type Pattern struct {
	re       *regexp.Regexp
	literals [][]byte // nil where there are none to go by
	fold     bool     // they are in lower case, and so must the text be
}

// Compile parses an RE2 expression.
func Compile(pattern string) (*Pattern, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	// Written out and read again, a counted repeat such as 9{5} is one literal.
	if spelled, err := syntax.Parse(tree.Simplify().String(), syntax.Perl); err == nil {
		tree = spelled
	}
	p := &Pattern{re: re}
	for _, literal := range p.required(tree) {
		p.literals = append(p.literals, []byte(literal))
	}
	for _, literal := range p.literals {
		if p.fold {
			lowerASCII(literal)
		}
	}
	return p, nil
}

// required returns strings of which every match of re holds at least one.
func (p *Pattern) required(re *syntax.Regexp) (literals []string) {
	shortest := func(literals []string) int {
		if literals == nil {
			return 0
		}
		return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
	}
	switch re.Op {
	case syntax.OpLiteral:
		folds := re.Flags&syntax.FoldCase != 0
		p.fold = p.fold || folds
		// Some letters, k and s among them, have a third case outside ASCII.
		for _, run := range strings.FieldsFunc(string(re.Rune), func(r rune) bool {
			return r == utf8.RuneError || folds && (r > unicode.MaxASCII || strings.ContainsRune("kKsS", r))
		}) {
			if len(run) > shortest(literals) {
				literals = []string{run}
			}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			if some := p.required(sub); shortest(some) > shortest(literals) {
				literals = some
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := p.required(sub)
			if some == nil {
				return nil
			}
			literals = append(literals, some...)
		}
	}
	return literals
}

func lowerASCII(data []byte) {
	for i, c := range data {
		if c-'A' <= 'Z'-'A' {
			data[i] = c + 'a' - 'A'
		}
	}
}

// matches yields each matching line of data, and where it starts.
func (p *Pattern) matches(data []byte, scratch *[]byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		haystack := data
		if p.fold && p.literals != nil {
			*scratch = append((*scratch)[:0], data...)
			haystack = *scratch
			lowerASCII(haystack)
		}
		next := slices.Repeat([]int{-1}, len(p.literals)) // where each literal next occurs
		for start := 0; start < len(data); {
			if p.literals != nil {
				for i, literal := range p.literals {
					if next[i] >= start {
						continue
					}
					if next[i] = start + bytes.Index(haystack[start:], literal); next[i] < start {
						next[i] = len(data)
					}
				}
				hit := slices.Min(next)
				if hit == len(data) {
					return
				}
				start += bytes.LastIndexByte(data[start:hit], '\n') + 1
			}
			line, _, _ := bytes.Cut(data[start:], []byte("\n"))
			if trimmed := bytes.TrimSuffix(line, []byte("\r")); p.re.Match(trimmed) && !yield(start, trimmed) {
				return
			}
			start += len(line) + 1
		}
	}
}
