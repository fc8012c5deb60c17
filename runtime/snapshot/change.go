package snapshot

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"ollie/runtime/limit"
)

// A Path is a file's name, which can be any bytes. In JSON it is percent-encoded.
type Path string

// MarshalText implements encoding.TextMarshaler.
func (p Path) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(p)}).EscapedPath()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(data []byte) error {
	path, err := url.PathUnescape(string(data))
	*p = Path(path)
	return err
}

func byPath(a, b Change) int { return cmp.Compare(a.Path, b.Path) }

// Sum adds up changes, given in the order that they happened, to one for each path.
func Sum(changes []Change) []Change {
	sums := map[Path]Change{}
	for _, c := range changes {
		if earlier, ok := sums[c.Path]; ok {
			c.Before, c.Mixed = earlier.Before, earlier.Mixed || earlier.After != c.Before
		}
		sums[c.Path] = c
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(sums), byPath), func(c Change) bool { return c.Before == c.After && !c.Mixed })
}

// Reverse returns the changes that take these back.
func Reverse(changes []Change) []Change {
	reversed := slices.Clone(changes)
	for i, c := range changes {
		reversed[i].Before, reversed[i].After = c.After, c.Before
	}
	return reversed
}

// diffedFile is the largest file whose lines are compared.
const diffedFile = 1 << 20

// Diff writes changes as git does, up to about limit.Page bytes.
func (s *Store) Diff(dir string, changes []Change) string {
	t := s.tree(dir)
	var out strings.Builder
	for i, c := range changes {
		if out.Len() > limit.Page {
			fmt.Fprintf(&out, "[%d more paths]\n", len(changes)-i)
			break
		}
		for _, state := range []*State{&c.Before, &c.After} {
			if state.isDir() {
				*state = State{}
			}
		}
		if c.Before.isLink() != c.After.isLink() && c.Before.Mode != 0 && c.After.Mode != 0 {
			t.diff(&out, Change{Path: c.Path, Before: c.Before})
			c.Before = State{}
		}
		if c.Before != c.After {
			t.diff(&out, c)
		}
	}
	return out.String()
}

// quoted writes a name as git reads it, which knows no escapes but C's octal ones.
func quoted(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == '"' || r == '\\' }) {
		return name
	}
	var out strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b == '"' || b == '\\' || b > '~' && !utf8.ValidString(name) {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return `"` + out.String() + `"`
}

func (t *tree) diff(out *strings.Builder, c Change) {
	mode := func(s State) uint32 {
		if s.isLink() {
			return s.Mode &^ 0o777
		}
		return s.Mode
	}
	from, to := quoted("a/"+string(c.Path)), quoted("b/"+string(c.Path))
	fmt.Fprintf(out, "diff --git %s %s\n", from, to)
	switch {
	case c.Before.Mode == 0:
		from = "/dev/null"
		fmt.Fprintf(out, "new file mode %o\n", mode(c.After))
	case c.After.Mode == 0:
		to = "/dev/null"
		fmt.Fprintf(out, "deleted file mode %o\n", mode(c.Before))
	case c.Before.Mode != c.After.Mode:
		fmt.Fprintf(out, "old mode %o\nnew mode %o\n", c.Before.Mode, c.After.Mode)
	}
	before, err1 := t.content(c.Before)
	after, err2 := t.content(c.After)
	switch both := slices.Concat(before, after); {
	case c.Before.Sum == c.After.Sum:
	case cmp.Or(err1, err2) != nil:
		fmt.Fprintf(out, "Files %s and %s differ: %v\n", from, to, cmp.Or(err1, err2))
	case len(both) > 2*diffedFile || bytes.IndexByte(both, 0) >= 0 || !utf8.Valid(both):
		fmt.Fprintf(out, "Binary files %s and %s differ\n", from, to)
	default:
		out.WriteString(udiff.Unified(from, to, string(before), string(after)))
	}
}
