// Package introspection holds the D-Bus interfaces as XML. The comments in
// those files are the reference for the service.
package introspection

import (
	"embed"
	"io/fs"
	"strings"
)

// Files has one file for each interface.
//
//go:embed org.ollie.*.xml
var Files embed.FS

// Interfaces returns the <interface> elements of every file.
func Interfaces() string {
	var all strings.Builder
	names, _ := fs.Glob(Files, "*.xml")
	for _, name := range names {
		data, _ := Files.ReadFile(name)
		_, inner, _ := strings.Cut(string(data), "<node>\n")
		all.WriteString(strings.TrimSuffix(inner, "</node>\n"))
	}
	return all.String()
}
