package fsapi

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"ollie/runtime/fault"
)

// A SkillStore shows NAME/SKILL.md, in any of the skill directories, as NAME.md.
// Other names, such as an editor's temporary files, are plain files in the first.
type SkillStore func() []string

func skillPath(name string) string {
	if skill, ok := strings.CutSuffix(name, ".md"); ok && name[0] != '.' {
		return skill + "/SKILL.md"
	}
	return name
}

// holding returns the directory that has a file, or else the one where it would go.
func (s SkillStore) holding(name string) FlatDirStore {
	dirs := s()
	for _, dir := range dirs {
		store := FlatDirStore(func() string { return dir })
		if _, err := store.Stat(skillPath(name)); !errors.Is(err, fs.ErrNotExist) {
			return store
		}
	}
	return func() string { return dirs[0] }
}

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

// Stat implements Store.
func (s SkillStore) Stat(name string) (fs.FileInfo, error) {
	info, err := s.holding(name).Stat(skillPath(name))
	return renamed{info, name}, err
}

// List implements Store.
func (s SkillStore) List() (infos []fs.FileInfo, _ error) {
	var names []string
	for _, dir := range s() {
		entries, _ := os.ReadDir(dir) // as for agents, a missing directory has no skills
		for _, e := range entries {
			names = append(names, e.Name(), e.Name()+".md")
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if info, err := s.Stat(name); err == nil {
			infos = append(infos, info)
		}
	}
	return infos, nil
}

// Open implements Store.
func (s SkillStore) Open(name string, flag int) (File, error) {
	return s.holding(name).Open(skillPath(name), flag)
}

// Create implements Store.
func (s SkillStore) Create(name string, mode fs.FileMode) error {
	return s.holding(name).Create(skillPath(name), mode)
}

// Delete implements Store. The skill's other files stay.
func (s SkillStore) Delete(name string) error {
	store := s.holding(name)
	defer tidy(store, name)
	return store.Delete(skillPath(name))
}

// tidy removes a skill's directory if it is empty.
func tidy(store FlatDirStore, name string) {
	_ = store.in(false, func(root *os.Root) error { return root.Remove(path.Dir(skillPath(name)) + "/") })
}

// Rename implements Store. A skill that gets a new name takes its other files along.
func (s SkillStore) Rename(from, to string) error {
	source, target := s.holding(from), s.holding(to)
	_, missing := target.Stat(skillPath(to))
	oldDir, newDir := path.Dir(skillPath(from)), path.Dir(skillPath(to))
	if missing != nil && oldDir != "." && newDir != "." && source.Rename(oldDir, newDir) == nil {
		return nil
	}
	defer tidy(source, from)
	if missing != nil || source() == target() {
		return source.Rename(skillPath(from), skillPath(to))
	}
	// An editor's temporary file replaces a skill of another directory.
	var data []byte
	err := source.in(false, func(root *os.Root) (err error) {
		data, err = root.ReadFile(skillPath(from))
		return err
	})
	if err == nil {
		err = target.in(false, func(root *os.Root) error {
			temporary := skillPath(to) + ".new"
			if err := root.WriteFile(temporary, data, 0o600); err != nil {
				return fault.Storage.Wrap(err)
			}
			return root.Rename(temporary, skillPath(to))
		})
	}
	if err != nil {
		return err
	}
	return source.Delete(skillPath(from))
}
