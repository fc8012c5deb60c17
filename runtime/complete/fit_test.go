package complete

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"ollie/runtime/limit"
)

func TestFit(t *testing.T) {
	const body = "func add(a, b int) int {\n\t‸\n}\n"
	for _, c := range []struct {
		name, file, answer, want string
		native                   bool
	}{
		{"plain", body, "return a + b", "return a + b", false},
		{"fence", body, "```go\nreturn a + b\n```\nThat adds them.", "return a + b", false},
		{"words before a fence", body, "Sure! Here it is:\n\nIt adds.\n\n```go\nreturn a + b\n```", "return a + b", false},
		{"only words", body, "The function is missing its body.\n\nAdd one.", "", false},
		{"words in a comment", "// ‸\nfunc f() {}", "It does nothing at all.", "It does nothing at all.", false},
		{"the prompt again", "f(‸)\n", "The file main.go:\nf(1)\n", "1", false},
		{"words about the file", body, "The file main.go is correct. However, the", "", false},
		{"one-line fence", body, "```return a + b```", "return a + b", false},
		{"stray closing fence", body, "return a + b\n```", "return a + b", true},
		{"cursor token", body, "<CURSOR>return a + b<|cursor|>", "return a + b", false},
		{"end token", body, "return a + b<|endoftext|>package x", "return a + b", true},
		{"the whole file", body, "```go\nfunc add(a, b int) int {\n    return a + b\n}\n```", "return a + b", false},
		{"a long repeat", "package p\n\nvar x = 1\n\nvar y = ‸\n", "package p\n\nvar x = 1\n\nvar y = 2\n", "2", false},
		{"only a repeat", body, "func add(a, b int) int {\n\t<CURSOR>\n}", "", false},
		{"the line again", "\treturn ‸\n}", "\treturn a + b", "a + b", false},
		{"the line again, no space", "\treturn‸\n}", "return a + b", " a + b", false},
		{"the word again", "\tx := fmt.Spr‸\n", "Sprint(1)", "int(1)", false},
		{"indentation again", body, "\treturn a + b", "return a + b", true},
		{"deeper indentation", "\tif x {\n\t‸\n\t}", "\treturn", "\treturn", true},
		{"past the block", body, "c := a\n\treturn c\n}\n\nfunc sub() {}", "c := a\n\treturn c", true},
		{"an inner block", body, "if a {\n\t\treturn b\n\t}\n}", "if a {\n\t\treturn b\n\t}", true},
		{"flush left, in spaces", body, "if a {\n    return b\n}\nreturn a", "if a {\n\t\treturn b\n\t}\n\treturn a", false},
		{"spaces for tabs", body, "    if a {\n        return b\n    }", "if a {\n\t\treturn b\n\t}", false},
		{"tabs for spaces", "def f(x):\n    ‸", "if x:\n\t\treturn 1\n\treturn 2\n\ndef g():", "if x:\n        return 1\n    return 2", true},
		{"a whole function", "package p\n\n‸", "func a() {\n\tb()\n\n\tc()\n}\n\nfunc d() {}", "func a() {\n\tb()\n\n\tc()\n}", true},
		{"after an opener", "func f() {‸\n}\n", "\n\tg()\n}\n", "\n\tg()", true},
		{"the next line again", "\ta()\n\t‸\n\tc()\n", "b()\n\tc()\n\td()", "b()", true},
		{"closer again", "\tf(‸)\n", "a, b)\n\tg()", "a, b", true},
		{"its own closer", "\tf(‸)\n", "g(x)", "g(x)", true},
		{"its own closer and the file's", "\tf(‸) {\n", "g(x)) {", "g(x)", true},
		{"quote again", "\tf(\"‸\")\n", "hi\")", "hi", true},
		{"a letter is no repeat", "x := ‸s\n", "bus", "bus", true},
		{"CRLF", "func f() {\r\n\t‸\r\n}\r\n", "a()\n\tb()\n}", "a()\r\n\tb()", true},
		{"LF", body, "a()\r\n\tb()\r\n", "a()\n\tb()", true},
		{"empty file", "‸", "package main\n", "package main", false},
		{"nothing", body, " \n", "", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			prefix, suffix, _ := strings.Cut(c.file, "‸")
			at := newCursor("main.go", prefix, suffix)
			if got, _ := at.fit(c.answer, c.native); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			// Stopping early must give the same text.
			seen := ""
			for line := range strings.Lines(c.answer) {
				seen += line
				if got, ended := at.fit(seen, c.native); ended && got != c.want {
					t.Fatalf("stopped after %q with %q, want %q", seen, got, c.want)
				}
			}
		})
	}
}

func TestFitKeepsMarkdownFences(t *testing.T) {
	const answer = "Run this:\n```sh\nmake\n```"
	if got, _ := newCursor("README.md", "# Build\n", "").fit(answer, false); got != answer {
		t.Errorf("got %q", got)
	}
}

func TestFitTakesAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"\n", "\n", "\r\n", "\t", "  ", " ", "```", "é", "😀", "ab", "{", "}", "(", ")", "\"", ":", mark}
	draw := func() (s string) {
		for range random.IntN(12) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for i := range 20_000 {
		prefix, suffix, answer := draw(), draw(), draw()
		at := newCursor("x.go", prefix, suffix)
		got, _ := at.fit(answer, i%2 == 0)
		if !utf8.ValidString(got) || strings.Contains(got, mark) || !at.crlf && strings.Contains(got, "\r") || !blank(at.rest) && strings.Contains(got, "\n") {
			t.Fatalf("%q between %q and %q gave %q", answer, prefix, suffix, got)
		}
	}
}

func TestFrontSeldomMoves(t *testing.T) {
	var file strings.Builder
	for i := range 600 {
		fmt.Fprintf(&file, "\tvalue%d := compute(%d)\n", i, i*i)
	}
	const keys = 3000
	moves, last := 0, 0
	for end := 10_000; end < 10_000+keys; end++ {
		window := front(file.String()[:end])
		if len(window) < limit.CompletionPrefix/2 || len(window) > limit.CompletionPrefix || window[0] != '\t' {
			t.Fatalf("a window of %d bytes starts with %.20q", len(window), window)
		}
		if start := end - len(window); start != last {
			moves, last = moves+1, start
		}
	}
	if moves > 8 {
		t.Errorf("the front moved %d times in %d keys", moves, keys)
	}
}

func TestSecretNames(t *testing.T) {
	for want, names := range map[bool]string{
		true:  ".env .env.local .env~ .envrc prod.env id_rsa id_ed25519.bak tls.KEY a.pem .ssh/config .aws/credentials .netrc secrets.yaml config/env",
		false: "env.go environment.py key.go keys.txt secret.go credentials.go .environment/x.go id_map.go",
	} {
		for name := range strings.FieldsSeq(names) {
			if isSecret("/nowhere/"+name, "/nowhere/config") != want {
				t.Errorf("isSecret(%s) is not %t", name, want)
			}
		}
	}
}
