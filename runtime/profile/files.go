package profile

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ollie/runtime/config"
	"ollie/runtime/profile/defaults"
)

// ReadFile reads a file of the config directory, such as agents/default.json,
// or else the default that it would lie over.
func ReadFile(paths config.Paths, name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(paths.Config, name))
	if errors.Is(err, fs.ErrNotExist) {
		if shipped, err := fs.ReadFile(defaults.Files, name); err == nil {
			return shipped, nil
		}
	}
	return data, err
}

// List names, in order, the files in one directory of the config directory
// and of the defaults.
func List(paths config.Paths, dir string) []string {
	own, _ := os.ReadDir(filepath.Join(paths.Config, dir))
	shipped, _ := fs.ReadDir(defaults.Files, dir)
	var names []string
	for _, e := range append(own, shipped...) {
		if !e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			names = append(names, e.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var extensions = [...]string{".yaml", ".yml", ".json"}

// Names lists the agents in order.
func Names(paths config.Paths) []string {
	var names []string
	for _, file := range List(paths, "agents") {
		if slices.Contains(extensions[:], path.Ext(file)) {
			names = append(names, strings.TrimSuffix(file, path.Ext(file)))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
