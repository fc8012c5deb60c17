package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"ollie/runtime/limit"
	"ollie/runtime/picture"
	"ollie/runtime/text"
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" doc:"First line, from 1"`
	Limit  int    `json:"limit,omitempty" doc:"Number of lines"`
}

func (a readArgs) path() string { return a.Path }

const longLine = 4 << 10

func fileRead() Tool {
	return onFiles("file_read", "Read a text file, or see an image. Each line starts with its number and a tab, which are not in the file.", readFile).reading()
}

func readFile(ctx context.Context, v *visit, a readArgs) (string, error) {
	f, info, err := openRegular(v.Path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var source io.Reader = f
	if info.Size() <= limit.EditedFile {
		data, err := io.ReadAll(io.LimitReader(f, limit.EditedFile))
		if err != nil {
			return "", err
		}
		v.Stamp, source = stampOf(data), bytes.NewReader(data)
	}
	lines := bufio.NewReaderSize(source, 64<<10)
	if start, _ := lines.Peek(8 << 10); bytes.IndexByte(start, 0) >= 0 && picture.Is(start) {
		return "", v.readImage(lines)
	} else if bytes.IndexByte(start, 0) >= 0 {
		return "", fmt.Errorf("%s is a binary file of %d bytes, not UTF-8 text", v.name(v.Path), info.Size())
	}
	var out strings.Builder
	first := max(a.Offset, 1)
	for n := 1; ctx.Err() == nil; n++ {
		line, more, err := lines.ReadLine()
		switch ended := errors.Is(err, io.EOF); {
		case ended && n > 1 && n <= first:
			return "", fmt.Errorf("offset %d is past the end: the file has %d lines", first, n-1)
		case ended:
			return cmp.Or(out.String(), "(an empty file)"), nil
		case err != nil:
			return "", err
		}
		if a.Limit > 0 && n-first >= a.Limit || out.Len() > limit.ToolResult-longLine-256 {
			return fmt.Sprintf("%s[more follows: read on with offset %d]", &out, n), nil
		}
		if n >= first {
			shown := text.Head(string(line), longLine)
			if len(shown) < len(line) {
				shown += " [line cut short]"
			}
			fmt.Fprintf(&out, "%d\t%s\n", n, text.Saved([]byte(shown)))
		}
		for more {
			_, more, _ = lines.ReadLine()
		}
	}
	return "", ctx.Err()
}

func (v *visit) readImage(file io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(file, limit.ImageFile+1))
	if err != nil {
		return err
	}
	image, err := picture.Fit(data)
	v.Image = &image
	return err
}
