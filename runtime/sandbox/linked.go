package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"

	"ollie/runtime/config"
	"ollie/runtime/project"
)

// addLinked shows the skills and tool scripts that are symlinks, as into a
// dotfiles repository. A command may have made such a link, so its target is
// shown only if it is a skill or starts with #!.
func (t *Table) addLinked(cfg *config.Config, home string) {
	show := func(dir string, genuine func(target string) bool) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if e.Type() != fs.ModeSymlink {
				continue
			}
			if target := resolve(filepath.Join(dir, e.Name())); !project.Within(home, target) && genuine(target) {
				t.expose(Readable, target)
			}
		}
	}
	for _, dir := range cfg.SkillDirs() {
		show(dir, func(target string) bool { return isFile(filepath.Join(target, "SKILL.md")) })
	}
	show(cfg.Tools(), isScript)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isScript(path string) bool {
	if !isFile(path) {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [2]byte
	n, _ := f.Read(start[:])
	return string(start[:n]) == "#!"
}
