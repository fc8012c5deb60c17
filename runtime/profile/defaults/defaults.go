// Package defaults holds the files that ollie ships.
package defaults

import "embed"

// Files are laid out like the config directory, whose own files lie over them.
//
//go:embed agents help.md prompts scripts workflows
var Files embed.FS
