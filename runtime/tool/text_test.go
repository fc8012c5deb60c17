package tool

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func words(random *rand.Rand, most int, from ...string) string {
	var s strings.Builder
	for range random.IntN(most + 1) {
		s.WriteString(from[random.IntN(len(from))])
	}
	return s.String()
}

func TestEditChangesOnlyTheMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	noise := func() string { return words(random, 8, "a", "\n", "\r\n", "\xff", "é", "\t") }
	for range 5000 {
		before, after, end := noise(), noise(), []string{"\n", "\r\n"}[random.IntN(2)]
		got, lines, err := edit(before+"<"+end+">"+after, editArgs{Old: "<\n>", New: "[\n\n]"})
		if want := before + "[" + end + end + "]" + after; got != want || err != nil || lines[0] != 1+strings.Count(before, "\n") {
			t.Fatalf("got %q at %v, %v; want %q", got, lines, err, want)
		}
	}
}

// checkPattern compares the search by literals with trying every line.
func checkPattern(t *testing.T, pattern, text string) {
	p, err := compileLines(pattern)
	if err != nil {
		return
	}
	var got, want []string
	for _, line := range p.matches([]byte(text), new([]byte)) {
		got = append(got, string(line))
	}
	for line := range bytes.Lines([]byte(text)) {
		if line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")); p.Match(line) {
			want = append(want, string(line))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %q found %q; want %q", pattern, text, got, want)
	}
}

func TestLiteralsLoseNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		checkPattern(t, words(random, 6, "a", "B", "k", "é", "ab", "|", "(?i)", "(a|bk)", "*", "+", "?", ".", "^", "$", "[aB]", "{0}"),
			words(random, 12, "a", "A", "b", "B", "k", "\u212a", "é", "É", "\n", "\r\n"))
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i)func\s+(ask|tell)`, "FUNC aſk\nfunc tell")
	f.Fuzz(checkPattern)
}
