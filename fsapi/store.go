package fsapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"syscall"

	"ollie/fsapi/ninep"
)

// A Store backs one flat directory of the tree. The server has checked that a
// name is one path element. A missing file's error is ninep.ErrNotFound or ENOENT.
type Store interface {
	Stat(name string) (fs.FileInfo, error)
	List() ([]fs.FileInfo, error)
	Open(name string, flag int) (File, error)   // flag is as for os.OpenFile
	Create(name string, mode fs.FileMode) error // fails if the file exists
	Delete(name string) error
	Rename(from, to string) error // replaces to
}

// A File is an open file of a Store. One that was opened for writing is a WritableFile.
type File interface {
	io.ReaderAt
	io.Closer
}

// A WritableFile is the part of an os.File that the tree uses.
type WritableFile interface {
	File
	io.Writer
	io.WriterAt
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Chmod(mode fs.FileMode) error
	Sync() error
}

// An access is what a directory lets clients do to its Store.
type access int

const (
	readOnly access = iota
	runOnly         // and every file is executable
	readWrite
	keepFiles // readWrite, but a removal does nothing: rm -r on a session comes through here
)

// A view is a Store at a place in the tree.
type view struct {
	id     string
	store  Store
	access access
	names  *names // one for each Store
}

func (v view) info(name string, file fs.FileInfo) ninep.Info {
	info := ninep.Info{Name: name, ID: v.id + "/" + name, Mode: file.Mode().Perm(), Size: file.Size(), Time: file.ModTime()}
	if stat, ok := file.Sys().(*syscall.Stat_t); ok {
		info.ID = fmt.Sprint(v.id, "//", stat.Dev, stat.Ino)
	}
	switch v.access {
	case readOnly:
		info.Mode = 0o400
	case runOnly:
		info.Mode = 0o500
	default:
	}
	return info
}

func (v view) list() (infos []ninep.Info, err error) {
	files, err := v.store.List()
	for _, file := range files {
		infos = append(infos, v.info(file.Name(), file))
	}
	return infos, err
}

// dir returns the view as a directory, with some files of the tree's own beside the Store's.
func (t *tree) dir(v view, own ...entry) *ninep.Node {
	dir := t.directory(v.id, func() []entry { return own })
	walkOwn, listOwn := dir.Walk, dir.List
	isOwn := func(name string) bool { return slices.ContainsFunc(own, func(e entry) bool { return e.name == name }) }
	dir.Walk = func(name string) (*ninep.Node, error) {
		if isOwn(name) {
			return walkOwn(name)
		}
		return v.node(name, isOwn), nil
	}
	dir.List = func() ([]ninep.Info, error) {
		infos, _ := listOwn()
		stored, err := v.list()
		return append(infos, slices.DeleteFunc(stored, func(i ninep.Info) bool { return isOwn(i.Name) })...), err
	}
	if v.access >= readWrite {
		dir.Create = func(name string, mode fs.FileMode) error {
			if isOwn(name) {
				return syscall.EEXIST
			}
			return v.made(name, v.store.Create(name, mode|0o600))
		}
	}
	return dir
}

func (v view) node(first string, taken func(name string) bool) *ninep.Node {
	name := v.names.hold(first)
	node := &ninep.Node{
		Stat: func() (ninep.Info, error) {
			file, err := v.store.Stat(name.get())
			if err != nil {
				return ninep.Info{}, err
			}
			return v.info(name.get(), file), nil
		},
		Open: func(flag int) (*ninep.File, error) { return v.open(name.get(), flag) },
	}
	if v.access < readWrite {
		return node
	}
	node.Rename = func(to string) error {
		if taken(to) {
			return syscall.EEXIST
		}
		err := v.made(to, v.store.Rename(name.get(), to))
		if err == nil {
			name.set(to)
		}
		return err
	}
	node.Remove = func() error {
		if _, scrap := v.names.scraps.LoadAndDelete(name.get()); v.access == keepFiles && !scrap {
			return nil
		}
		return v.store.Delete(name.get())
	}
	return node
}

// editorScrap matches swap files, backups, and the file with which Vim tries a directory.
var editorScrap = regexp.MustCompile(`^\..*\.(sw[a-z]x?|kate-swp)$|~$|^#.*#$|^4913$`)

// made notes the files that an editor makes where removal does nothing, since it
// cannot save unless it can remove them again. It returns err.
func (v view) made(name string, err error) error {
	if err == nil && v.access == keepFiles && editorScrap.MatchString(name) {
		v.names.scraps.Store(name, true)
	}
	return err
}

func (v view) open(name string, flag int) (*ninep.File, error) {
	if flag != os.O_RDONLY && v.access < readWrite {
		return nil, errReadOnly
	}
	f, err := v.store.Open(name, flag)
	if err != nil {
		return nil, err
	}
	file := &ninep.File{
		Read: func(_ context.Context, p []byte, offset int64) (int, error) {
			n, err := f.ReadAt(p, offset)
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return n, err
		},
		Close: func(bool) error { return f.Close() },
	}
	if w, ok := f.(WritableFile); ok {
		file.Truncate, file.Sync = w.Truncate, w.Sync
		file.Chmod = func(mode fs.FileMode) error { return w.Chmod(mode | 0o600) }
		file.Write = func(_ context.Context, p []byte, offset int64) (err error) {
			if flag&os.O_APPEND != 0 {
				_, err = w.Write(p)
			} else {
				_, err = w.WriteAt(p, offset)
			}
			return err
		}
		file.Stat = func() (ninep.Info, error) {
			info, err := w.Stat()
			if err != nil {
				return ninep.Info{}, err
			}
			return v.info(name, info), nil
		}
	}
	return file, nil
}
