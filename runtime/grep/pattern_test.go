package grep

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// checkPattern compares the search by literals with trying every line.
func checkPattern(t *testing.T, pattern, text string) {
	p, err := Compile(pattern)
	if err != nil {
		return
	}
	var got, want []string
	for _, line := range p.matches([]byte(text), new([]byte)) {
		got = append(got, string(line))
	}
	for line := range bytes.Lines([]byte(text)) {
		if line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")); p.re.Match(line) {
			want = append(want, string(line))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %q found %q; want %q", pattern, text, got, want)
	}
}

func TestLiteralsLoseNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(most int, from string) (s string) {
		for range random.IntN(most + 1) {
			s += strings.Split(from, " ")[random.IntN(strings.Count(from, " ")+1)]
		}
		return s
	}
	for range 20_000 {
		checkPattern(t, pick(6, "a B k é ab | (?i) (a|bk) * + ? . ^ $ [aB] {0} {2} {1,2}"),
			pick(12, "a A b B k \u212a é É \n \r\n"))
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i)func\s+(ask|tell)`, "FUNC aſk\nfunc tell")
	f.Fuzz(checkPattern)
}
