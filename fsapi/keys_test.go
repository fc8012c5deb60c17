package fsapi

import (
	"strings"
	"testing"

	"ollie/runtime/text"
)

// A path in quotes comes back whole, whatever it looks like.
func FuzzKeys(f *testing.F) {
	f.Add("/home/a b model=7b/var.x=1")
	f.Add("'=\r\n#")
	f.Fuzz(func(t *testing.T, cwd string) {
		_, _ = parseOptions([]byte(cwd))
		if text.Clean(cwd) != cwd || strings.ContainsAny(cwd, "\"\n") {
			return
		}
		if o, err := parseOptions([]byte(`name=n cwd="` + cwd + `" agent=a`)); o.Cwd != cwd || o.Name+o.Agent+o.Model != "na" || err != nil {
			t.Errorf("%q gave %+v, %v", cwd, o, err)
		}
	})
}
