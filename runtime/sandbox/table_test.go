package sandbox

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ollie/runtime/config"
	"ollie/runtime/project"
)

// reach returns how the table shows a host file, by any path.
func reach(t *Table, host string) (visible, writable bool) {
	for _, m := range t.Mounts {
		if (m.Kind == Readable || m.Kind == Writable) && project.Within(host, m.Source) && t.At(m.Path+host[len(m.Source):]) == m {
			visible, writable = true, writable || m.Kind == Writable
		}
	}
	return visible, writable
}

func TestNoSpecReachesASecret(t *testing.T) {
	root := t.TempDir()
	home := root + "/home"
	paths := config.Paths{Home: home, Config: home + "/.config/ollie", Data: home + "/.local/share/ollie", Cache: home + "/.cache/ollie", Runtime: root + "/run"}
	secret := []string{paths.Config + "/env", paths.Data + "/active-sessions/a/chat", paths.Runtime + "/bus", home + "/mnt/ollie/s/new", home + "/repo/sub/.env"}
	for _, file := range append(secret, home+"/repo/.git/hooks/x", home+"/repo/.gitignore", home+"/docs/a") {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(map[bool]string{true: ".env\n"}[strings.HasSuffix(file, "ignore")]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(".config", home+"/link"); err != nil {
		t.Fatal(err)
	}
	cfg, _ := config.NewSource(paths, nil).Load()
	dirs := []string{home + "/repo", home + "/repo/sub", home + "/docs", home, root, home + "/.config", home + "/.local", home + "/mnt"}
	random := rand.New(rand.NewPCG(7, 8))
	some := func() (list []string) {
		for range random.IntN(3) {
			list = append(list, append(dirs, home+"/link", home+"/link/ollie", paths.Data, paths.Runtime)[random.IntN(len(dirs)+4)])
		}
		return list
	}
	for range 400 {
		spec := Spec{
			Session: "s", Dir: dirs[random.IntN(len(dirs))], Env: map[string]string{"PATH": strings.Join(some(), ":")}, Git: random.IntN(2) == 0,
			Access: Access{Read: some(), Write: some(), ReadOnly: random.IntN(3) == 0},
		}
		spec.Git = spec.Git && !spec.ReadOnly
		table, err := Plan(cfg, spec)
		if err != nil {
			t.Fatal(err)
		}
		inRepo := project.Within(spec.Dir, home+"/repo")
		for i, file := range secret {
			if visible, _ := reach(table, file); visible && (inRepo || i < len(secret)-1) {
				t.Fatalf("%+v shows %s", spec, file)
			}
		}
		if _, writable := reach(table, home+"/repo/.git/hooks/x"); writable && inRepo {
			t.Fatalf("%+v can write a hook", spec)
		}
		for _, m := range table.Mounts {
			if spec.ReadOnly && m.Kind == Writable {
				t.Fatalf("%+v can write to %s", spec, m.Path)
			}
		}
	}
}
