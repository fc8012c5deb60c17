package config

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/joho/godotenv"

	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// EnvFile is the file of defaults for the environment.
func (p Paths) EnvFile() string { return filepath.Join(p.Config, "env") }

// IsBuiltin reports whether a backend takes its URL and key from the environment.
func IsBuiltin(backend string) bool { return builtinURLs[backend] != "" }

// SaveEnv sets variables in the env file, and makes it private. Its other lines
// stay, and so does a symbolic link to it.
func (p Paths) SaveEnv(settings map[string]string) error {
	file := p.EnvFile()
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines, saved := slices.Collect(strings.Lines(text.Saved(data))), map[string]bool{}
	set := func(name string) string {
		saved[name] = true
		return name + "='" + settings[name] + "'"
	}
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\n")
		defined, _ := godotenv.Unmarshal(line)
		for name := range defined {
			if _, ok := settings[name]; ok {
				lines[i] = set(name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if strings.ContainsAny(settings[name], "'\\\n") {
			return fault.Invalid.Errorf("invalid value for %s: it cannot hold a quote, a backslash or a line break", name)
		}
		if !saved[name] {
			lines = append(lines, set(name))
		}
	}
	if err := os.MkdirAll(p.Config, 0o700); err != nil {
		return err
	}
	_ = os.Chmod(file, 0o600) // WriteFile keeps the mode of a file that exists
	return renameio.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}
