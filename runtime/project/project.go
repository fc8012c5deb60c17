// Package project reads a working tree as git sees it, without running git: a
// repository's config can name commands.
package project

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A Project is the repository around a directory, or else the directory.
type Project struct {
	Root   string
	GitDir string // empty outside a repository
	Common string // the objects and refs; GitDir, except in a linked worktree
}

// Find returns the project that holds dir. A repository at or above the home
// directory does not count: it would take in everything the user has.
func Find(dir, home string) Project {
	for root := dir; !Within(home, root); root = filepath.Dir(root) {
		git := filepath.Join(root, ".git")
		switch info, err := os.Lstat(git); {
		case err != nil || !ownedByUs(info) && root != dir:
		case info.IsDir():
			return Project{root, git, git}
		default:
			return linked(root, git)
		}
		if root == "/" {
			break
		}
	}
	return Project{Root: dir}
}

func ownedByUs(info os.FileInfo) bool {
	return os.Getuid() == 0 || int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

// linked follows the .git file of a worktree or submodule. Anyone can write
// such a file, so the directory that it names has to point back.
func linked(root, file string) Project {
	gitDir := pointer(root, strings.TrimPrefix(ReadSmall(file), "gitdir: "))
	if pointer(gitDir, ReadSmall(filepath.Join(gitDir, "gitdir"))) == file && filepath.Base(filepath.Dir(gitDir)) == "worktrees" && !Within(gitDir, root) {
		return Project{root, gitDir, filepath.Dir(filepath.Dir(gitDir))}
	}
	for line := range strings.Lines(ReadSmall(filepath.Join(gitDir, "config"))) {
		if tree, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree = "); ok && pointer(gitDir, tree) == root {
			return Project{root, gitDir, gitDir}
		}
	}
	return Project{Root: root}
}

func pointer(from, to string) string {
	if to = strings.TrimSpace(to); !filepath.IsAbs(to) {
		to = filepath.Join(from, to)
	}
	resolved, _ := filepath.EvalSymlinks(to)
	return resolved
}

// ReadSmall returns up to 1 MiB of a regular file, or "" for anything else,
// such as a symlink or a pipe that a repository put there.
func ReadSmall(name string) string {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	return string(data)
}

// Status says in a few words where the repository stands.
func (p Project) Status() string {
	if p.GitDir == "" {
		return "not a repository"
	}
	if branch, ok := strings.CutPrefix(ReadSmall(filepath.Join(p.GitDir, "HEAD")), "ref: refs/heads/"); ok {
		return fmt.Sprintf("repository at %s, on branch %.100s", p.Root, strings.TrimSpace(branch))
	}
	return fmt.Sprintf("repository at %s, not on a branch", p.Root)
}

// Scope names what sessions may share: the same for one repository, in all
// its worktrees, under one set of variables. It is safe as a file name.
func (p Project) Scope(vars map[string]string) string {
	root := p.Root
	if p.Common != p.GitDir {
		root = strings.TrimSuffix(p.Common, "/.git")
	}
	identity, _ := json.Marshal(vars) // with its keys in order
	if len(vars) == 0 {
		identity = nil
	}
	sum := sha256.Sum256(append([]byte(root+"\x00"), identity...))
	return fmt.Sprintf("%.40s-%x", strings.Trim(filepath.Base(root), "./"), sum[:12])
}

// Within reports whether path is dir or lies under it. Both must be clean.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}
