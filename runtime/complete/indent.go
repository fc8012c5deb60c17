package complete

import (
	"slices"
	"strings"
)

func indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// indentUnit returns one level of a text's indentation, or "" if it has none.
func indentUnit(text string) string {
	tabs, spaces, width := 0, 0, 4
	for line := range strings.Lines(text) {
		switch lead := indent(line); {
		case strings.HasPrefix(lead, "\t"):
			tabs++
		case len(lead) > 1:
			if spaces++; len(lead) == 2 {
				width = 2
			}
		}
	}
	switch {
	case tabs+spaces == 0:
		return ""
	case tabs >= spaces:
		return "\t"
	}
	return strings.Repeat(" ", width)
}

// opens reports whether the line after this one should be indented further.
func opens(line string) bool {
	line = strings.TrimRight(line, space)
	return line != "" && strings.ContainsAny(line[len(line)-1:], openers+":")
}

// reindent gives an answer the file's kind of indentation, and the cursor's depth.
func (c *cursor) reindent(text string, native bool) string {
	lines := strings.Split(text, "\n")
	if blank(c.line) {
		c.retab(lines)
	} else {
		c.retab(lines[1:])
	}
	own, lead := indent(c.line), indent(lines[0])
	from := own // the depth at which the model takes the cursor to be
	switch {
	case !blank(c.line) && strings.HasSuffix(c.line, " "):
		lines[0] = lines[0][len(lead):]
	case blank(c.line) && own != "" && lead != "":
		above := strings.TrimRight(c.prefix, space)
		above = above[strings.LastIndexByte(above, '\n')+1:]
		if depth := len(indent(above)); len(own) > depth || len(own) == depth && !opens(above) {
			if lines[0] = lines[0][len(lead):]; !native {
				from = lead
			}
		} else if !native {
			lines[0] = strings.TrimPrefix(lines[0], own)
		}
	}
	if !native && lead == "" && len(lines) > 1 && !blank(lines[0]) && flushLeft(lines[0], lines[1], own) {
		from = ""
	}
	for i := 1; i < len(lines) && from != own; i++ {
		if rest, ok := strings.CutPrefix(lines[i], from); ok && !blank(rest) {
			lines[i] = own + rest
		} else if !blank(lines[i]) {
			lines[i] = strings.TrimLeft(lines[i], space) // it has left the block
		}
	}
	return strings.Join(lines, "\n")
}

// flushLeft reports whether an answer with these first lines is written as if
// the cursor's line had no indentation.
func flushLeft(first, second, own string) bool {
	if blank(second) || strings.ContainsAny(strings.TrimSpace(second)[:1], closers) {
		return false
	}
	return indent(second) == "" || opens(first) && len(indent(second)) <= len(own)
}

// retab changes tabs to spaces, or spaces to tabs, as the file has it.
func (c *cursor) retab(lines []string) {
	from := "\t"
	if c.unit == "\t" {
		if from = "    "; slices.ContainsFunc(lines, func(line string) bool { return indent(line) == "  " }) {
			from = "  "
		}
	}
	for i, line := range lines {
		if lead := indent(line); c.unit != "" && strings.HasPrefix(lead, from) {
			lines[i] = strings.ReplaceAll(lead, from, c.unit) + line[len(lead):]
		}
	}
}
