//go:build man

package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"
)

// Built with the tag man, ollie writes its manual pages to a directory and
// does nothing else. The tag keeps a Markdown library out of every start.
func init() {
	root := new(app).root()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "ollie", Manual: "ollie manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
