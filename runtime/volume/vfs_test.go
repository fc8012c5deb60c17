package volume

import (
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// No template or value leads out of the volume, or to another depth in it.
func FuzzSubPath(f *testing.F) {
	f.Add("customers/${vars.v}/", "..")
	f.Add("a/./${vars.v}", "${vars.v}")
	f.Fuzz(func(t *testing.T, template, value string) {
		got, err := expand(template, map[string]string{"v": value})
		if err == nil && got != "" && (!filepath.IsLocal(got) || path.Clean(got) != got || strings.Count(got, "/") != strings.Count(strings.TrimSuffix(template, "/"), "/")) {
			t.Errorf("%q with %q gave %q", template, value, got)
		}
	})
}
