package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"9fans.net/go/plan9"
	"golang.org/x/term"

	"ollie/fsapi/ninep"
	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// stdout gives a terminal no control characters, and a pipe the exact bytes.
func stdout() io.Writer {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return screen{}
	}
	return os.Stdout
}

type screen struct{}

func (screen) Write(p []byte) (int, error) {
	_, err := os.Stdout.WriteString(text.Printable(string(p)))
	return len(p), err
}

func open(ctx context.Context, root ninep.Fid, name string, mode uint8) (ninep.Fid, error) {
	fid, err := root.Walk(ctx, name)
	if err != nil {
		return fid, err
	}
	qid, err := fid.Open(ctx, mode)
	if qid.Type&plan9.QTDIR != 0 {
		err = errors.New("it is a directory; ls lists it")
	}
	return fid, err
}

func read(ctx context.Context, root ninep.Fid, name string) error {
	fid, err := open(ctx, root, name, plan9.OREAD)
	if err != nil {
		return err
	}
	defer fid.Drop()
	return fid.Copy(ctx, stdout())
}

// send copies the input to a file. It fills each write, so that a pipe's chunks cut no line.
func send(ctx context.Context, fid ninep.Fid) error {
	buffer := make([]byte, ninep.Unit)
	for offset := int64(0); ; offset += ninep.Unit {
		n, err := io.ReadFull(os.Stdin, buffer)
		if n > 0 {
			if err := fid.Write(ctx, buffer[:n], offset); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func write(ctx context.Context, root ninep.Fid, name string) error {
	fid, err := open(ctx, root, name, plan9.OWRITE|plan9.OTRUNC)
	if fault.KindOf(err) == fault.NotFound {
		if fid, err = root.Walk(ctx, path.Dir(name)); err == nil {
			err = fid.Create(ctx, path.Base(name), 0o600, plan9.OWRITE)
		}
	}
	if err == nil {
		err = send(ctx, fid)
	}
	if err != nil {
		return err
	}
	return fid.Clunk(ctx)
}

func exchange(ctx context.Context, root ninep.Fid, name string) error {
	fid, err := open(ctx, root, name, plan9.ORDWR)
	if err == nil {
		err = send(ctx, fid)
	}
	if err == nil {
		err = fid.Copy(ctx, stdout())
	}
	if err != nil {
		return err
	}
	return fid.Clunk(ctx)
}

func list(ctx context.Context, root ninep.Fid, name string) error {
	fid, err := root.Walk(ctx, name)
	if err != nil {
		return err
	}
	defer fid.Drop()
	self, err := fid.Stat(ctx)
	dirs := []*plan9.Dir{self}
	if err == nil && self.Mode&plan9.DMDIR != 0 {
		dirs, err = fid.List(ctx)
	}
	if err != nil {
		return err
	}
	var names []string
	for _, dir := range dirs {
		names = append(names, dir.Name+"\n")
	}
	slices.Sort(names)
	_, err = io.WriteString(stdout(), strings.Join(names, ""))
	return err
}

func remove(ctx context.Context, root ninep.Fid, name string) error {
	fid, err := root.Walk(ctx, name)
	if err != nil {
		return err
	}
	return fid.Remove(ctx)
}

func moveTo(to string) command {
	return func(ctx context.Context, root ninep.Fid, name string) error {
		if parent := func(p string) string { return path.Dir(path.Join("/", p)) }; strings.Contains(path.Clean(to), "/") && parent(to) != parent(name) {
			return errors.New("a file can be renamed only within its directory")
		}
		fid, err := root.Walk(ctx, name)
		if err != nil {
			return err
		}
		return fid.Wstat(ctx, func(dir *plan9.Dir) { dir.Name = path.Base(to) })
	}
}
