package tool

import (
	"math/rand/v2"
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
