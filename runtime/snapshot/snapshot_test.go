package snapshot

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ollie/runtime/limit"
	"ollie/runtime/project"
)

// picture describes a tree without this package's help.
func picture(dir string) map[string]string {
	all := map[string]string{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, _ error) error {
		content, _ := os.Readlink(path)
		all[path] = fmt.Sprint(info.Mode(), content, project.ReadSmall(path))
		return nil
	})
	return all
}

// scramble makes random changes, of which many fail. They stay inside dir.
func scramble(random *rand.Rand, dir string) {
	root, _ := os.OpenRoot(dir)
	defer root.Close()
	path := func() (p string) {
		for range 1 + random.IntN(3) {
			p = filepath.Join(p, []string{"a", "b", "c d", "\xff\n"}[random.IntN(4)])
		}
		return p
	}
	for range random.IntN(25) {
		switch p := path(); random.IntN(7) {
		case 0, 1:
			_ = root.WriteFile(p, []byte(strings.Repeat(path(), random.IntN(3))), 0o644)
		case 2:
			_ = root.MkdirAll(p, 0o755)
		case 3:
			_ = root.RemoveAll(p)
		case 4:
			_ = root.Symlink([]string{path(), "/etc", ".."}[random.IntN(3)], p)
		case 5:
			_ = root.Chmod(p, 0o700|fs.FileMode(random.IntN(0o100)))
		case 6:
			_ = root.Rename(p, path())
		}
	}
}

func scan(t *testing.T, s *Store, dir string) *Listing {
	l, err := s.Scan(t.Context(), dir, project.Project{Root: dir}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestUndoRestoresTheTreeExactly(t *testing.T) {
	for seed := range uint64(60) {
		random, dir, s := rand.New(rand.NewPCG(seed, 11)), t.TempDir(), NewStore(t.TempDir())
		scramble(random, dir)
		info, _ := os.Stat(dir)
		look := func() map[string]string {
			_ = os.Chmod(dir, info.Mode()) // a link can lead to the top, which is no entry
			return picture(dir)
		}
		pictures, turns := []map[string]string{look()}, [][]Change(nil)
		for range 4 {
			var changes []Change
			for range 3 { // tools
				before := scan(t, s, dir)
				scramble(random, dir)
				changes = append(changes, scan(t, s, dir).Since(before)...)
			}
			pictures, turns = append(pictures, look()), append(turns, Sum(changes))
			s.tree(dir).rest()
		}
		travel := func(changes []Change, want map[string]string) {
			if err := s.Apply(dir, changes); err != nil || !maps.Equal(look(), want) {
				t.Fatalf("seed %d: %v\n got %q\nwant %q", seed, err, look(), want)
			}
		}
		for i := len(turns) - 1; i >= 0; i-- {
			travel(Reverse(turns[i]), pictures[i])
		}
		for i, changes := range turns {
			travel(changes, pictures[i+1])
		}
		s.Close()
	}
}

func TestOldContentExpires(t *testing.T) {
	dir, s := t.TempDir(), NewStore(t.TempDir())
	var listings []*Listing
	for _, content := range []string{"old", "new"} {
		if err := os.WriteFile(dir+"/file", []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		listings = append(listings, scan(t, s, dir))
	}
	s.Close()
	changes := listings[1].Since(listings[0])
	if s.prune(time.Now()); !strings.Contains(s.Diff(dir, changes), "-old") {
		t.Error("it expired at once")
	}
	s.prune(time.Now().Add(limit.SnapshotAge + time.Hour))
	left, _ := os.ReadDir(s.dir)
	if err := s.Apply(dir, Reverse(changes)); err == nil || len(left) > 0 || project.ReadSmall(dir+"/file") != "new" {
		t.Errorf("after its time, %d trees are left, and Apply gave %v", len(left), err)
	}
}
