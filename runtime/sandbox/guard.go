package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"ollie/runtime/config"
	"ollie/runtime/limit"
	"ollie/runtime/project"
)

// A guard notices when the table no longer covers the .env files and .git
// directories: one was made, or replaced, which takes the mount off it.
type guard struct {
	dirs  []string
	found string
}

func isEnvFile(name string) bool {
	return name == ".env" || name == ".envrc" || strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env")
}

var envTemplate = regexp.MustCompile(`\b(example|sample|template|dist)\b`)

func (g guard) look() string {
	if g.dirs == nil {
		return ""
	}
	var found strings.Builder
	for _, dir := range g.dirs {
		f, err := os.Open(dir)
		if err != nil {
			found.WriteString("gone ")
			continue
		}
		names, _ := f.Readdirnames(-1)
		f.Close()
		names = slices.DeleteFunc(names, func(name string) bool { return name != ".git" && !isEnvFile(name) })
		slices.Sort(names)
		for _, name := range append(names, ".") {
			found.WriteString(identity(filepath.Join(dir, name)))
		}
	}
	return found.String() + identity(filepath.Join(g.dirs[0], ".git", "config"))
}

func identity(path string) string {
	var st syscall.Stat_t
	if syscall.Lstat(path, &st) != nil {
		return ""
	}
	if st.Mode&syscall.S_IFMT == syscall.S_IFREG { // a new file often gets an old one's number
		return fmt.Sprint(path, st.Ino, st.Ctim)
	}
	return fmt.Sprint(path, st.Ino)
}

// Stale reports whether the table must be planned again.
func (t *Table) Stale() bool { return t.guard.look() != t.guard.found }

// protect makes the project's repositories read-only and denies the .env files
// that are ignored or in no repository. The file named by record keeps the
// denied paths, so that a command gains nothing by editing .gitignore.
func (t *Table) protect(cfg *config.Config, spec Spec, proj project.Project, home, record string) error {
	if spec.rooted() {
		return nil
	}
	recorded, _ := os.ReadFile(record)
	denied := strings.FieldsFunc(string(recorded), func(r rune) bool { return r == 0 })
	known := len(denied)
	var repos, unignored []string
	dirs := 0
	visit := func(e project.Entry) error {
		switch {
		case e.Name() == ".git":
			repos = append(repos, e.Path)
		case e.IsDir():
			if dirs++; dirs > limit.ScannedDirs || !t.showsHost(e.Path) && e.Path != home || e.Path == cfg.MountPoint() {
				return fs.SkipDir
			}
		case e.Type() == fs.ModeSocket && spec.Dir == "/tmp", e.Ignored && isEnvFile(e.Name()):
			if !slices.Contains(denied, e.Path) {
				denied = append(denied, e.Path)
			}
		case proj.Common == "" && isEnvFile(e.Name()) && !envTemplate.MatchString(e.Name()):
			unignored = append(unignored, e.Path)
		}
		return nil
	}
	// The working directory goes first, in case the project is too large to finish.
	roots := slices.Compact([]string{cmp.Or(strings.TrimSuffix(spec.Dir, "/"), home), proj.Root})
	for _, root := range roots {
		if err := proj.Walk(root, visit, filepath.Join(filepath.Dir(cfg.Paths.Config), "git", "ignore"), gitSetting(cfg, "core.excludesfile")); err != nil {
			return err
		}
	}
	for _, path := range unignored {
		inRepo := slices.ContainsFunc(repos, func(git string) bool { return project.Within(path, filepath.Dir(git)) })
		if !inRepo && !slices.Contains(denied, path) {
			denied = append(denied, path)
		}
	}
	if len(denied) > known {
		if err := renameio.WriteFile(record, []byte(strings.Join(denied, "\x00")), 0o600); err != nil {
			return err
		}
	}

	t.guard.dirs = slices.Compact([]string{proj.Root, spec.Dir})
	for _, path := range denied {
		target := resolve(path)
		if info, err := os.Stat(target); err == nil && !info.IsDir() && t.showsHost(target) && project.Within(target, proj.Root) {
			t.cover(Denied, target, "")
			t.guard.dirs = append(t.guard.dirs, filepath.Dir(path))
		}
	}
	if err := t.protectGit(spec, proj, repos); err != nil {
		return err
	}
	t.guard.dirs = slices.Compact(t.guard.dirs)
	t.guard.found = t.guard.look()
	return nil
}

func (t *Table) protectGit(spec Spec, proj project.Project, repos []string) error {
	if spec.Git && proj.Common != "" {
		hooks := filepath.Join(proj.Common, "hooks")
		if err := os.Mkdir(hooks, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		t.cover(Writable, proj.Common, proj.Common)
		repos = slices.DeleteFunc(repos, func(path string) bool { return path == proj.Common })
		repos = append(repos, hooks, filepath.Join(proj.Common, "config"))
	}
	for _, path := range repos {
		if target, err := filepath.EvalSymlinks(path); err == nil && t.At(target).Kind == Writable {
			t.cover(Readable, target, target)
		}
	}
	return nil
}
