package text

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Fenced puts content in a Markdown code block that nothing in it can close.
func Fenced(language, content string) string {
	fence := "```"
	for strings.Contains(content, fence) {
		fence += fence
	}
	return fence + language + "\n" + strings.TrimSuffix(content, "\n") + "\n" + fence + "\n"
}

// Table lines up the tab-separated row of each item, under the header if there
// is one. With no items it is empty.
func Table[T any](header string, items []T, row func(T) string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	if header != "" && len(items) > 0 {
		fmt.Fprintln(w, header)
	}
	for _, item := range items {
		fmt.Fprintln(w, row(item))
	}
	_ = w.Flush() // a Builder does not fail
	return out.String()
}
