package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// Memory is a Markdown list, one note to a line, that a person can edit.

type rememberArgs struct {
	Text string `json:"text" doc:"One fact that makes sense alone"`
}

type recallArgs struct {
	Query string `json:"query,omitempty" doc:"Key words; leave out for the newest notes"`
}

const recalled = 20

func memoryRemember() Tool {
	return define("memory_remember", "Save a note for later sessions on this project.", remember).prompting(
		"Save what a later session could not find in the code: decisions, preferences and traps. Never save secrets.")
}

func memoryRecall() Tool {
	return define("memory_recall", "Search the notes that earlier sessions saved on this project.", recall).reading().prompting(
		"Look here before asking the user something they may have said before. Notes can be out of date; the newer wins.")
}

func notes(file string) ([]string, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.FieldsFunc(text.Saved(data), func(r rune) bool { return r == '\n' }), err
}

func remember(_ context.Context, h Host, a rememberArgs) (string, error) {
	note := text.Line(text.Clean(a.Text))
	if note == "" || len(note) > limit.Note {
		return "", fmt.Errorf("a note must have from 1 to %d bytes", limit.Note)
	}
	file := h.MemoryFile()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	saved, _ := os.ReadFile(file)
	if strings.Contains(string(saved), ": "+note+"\n") {
		return "already remembered", nil
	}
	line := fmt.Sprintf("- %s: %s\n", time.Now().Format(time.DateOnly), note)
	if len(saved) > 0 && saved[len(saved)-1] != '\n' {
		line = "\n" + line
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if _, err := f.WriteString(line); err != nil {
		return "", err
	}
	return "remembered", f.Sync()
}

// recall ranks notes by the query's words in them, a rare word counting for
// more, and then by how new they are.
func recall(_ context.Context, h Host, a recallArgs) (string, error) {
	all, err := notes(h.MemoryFile())
	if err != nil || len(all) == 0 {
		return "no notes are saved for this project", err
	}
	slices.Reverse(all)
	words := strings.FieldsFunc(strings.ToLower(a.Query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	holding := make([][]string, len(words))
	for _, note := range all {
		lower := strings.ToLower(note)
		for i, word := range words {
			if strings.Contains(lower, cmp.Or(strings.TrimSuffix(word, "s"), word)) {
				holding[i] = append(holding[i], note)
			}
		}
	}
	score := map[string]float64{}
	for _, found := range holding {
		for _, note := range found {
			score[note] += 1 / float64(len(found))
		}
	}
	total := len(all)
	if len(words) > 0 {
		all = slices.DeleteFunc(all, func(note string) bool { return score[note] == 0 })
		slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(score[b], score[a]) })
	}
	if len(all) == 0 {
		return fmt.Sprintf("none of the %d notes match; try other words, or no query", total), nil
	}
	return strings.Join(all[:min(len(all), recalled)], "\n"), nil
}
