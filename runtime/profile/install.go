package profile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"ollie/runtime/config"
	"ollie/runtime/fault"
)

var agentName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)

// Install stores a profile that Parse read from file, under its name or else
// the file's. It replaces the user's profile of that name, in any format.
func (p *Profile) Install(paths config.Paths, file string, data []byte) (name string, replaced bool, err error) {
	extension := filepath.Ext(file)
	name = cmp.Or(p.Name, strings.TrimSuffix(filepath.Base(file), extension))
	if !agentName.MatchString(name) {
		return "", false, fault.Invalid.Errorf("invalid agent name %.200q: use letters, digits and . _ -", name)
	}
	if !slices.Contains(extensions[:], extension) {
		extension = ".yaml"
	}
	replaced = slices.Contains(Names(paths), name)
	base := filepath.Join(paths.Config, "agents", name)
	if err = os.MkdirAll(filepath.Dir(base), 0o700); err == nil {
		err = renameio.WriteFile(base+extension, data, 0o600)
	}
	for _, other := range extensions {
		if other != extension && err == nil {
			if err = os.Remove(base + other); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return name, replaced, fault.Storage.Wrap(err)
}
