package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArgs) path() string { return a.Path }

func fileWrite() Tool {
	return onFiles("file_write", "Create a file, and its directories, or replace all of its content.",
		func(_ context.Context, v *visit, a writeArgs) (string, error) {
			if _, err := v.current(); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
			if err := v.replace([]byte(a.Content)); err != nil {
				return "", err
			}
			return fmt.Sprintf("wrote %d bytes to %s", len(a.Content), v.name(v.Path)), nil
		})
}
