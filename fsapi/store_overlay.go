package fsapi

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"ollie/fsapi/ninep"
	"ollie/runtime/fault"
	"ollie/runtime/profile/defaults"
)

// An overlay is a part of the config directory, lying over the built-in files.
// A write to one of those goes to a copy, and removing the copy brings it back.
type overlay struct {
	FlatDirStore
	dir     string    // in the defaults
	hidden  string    // a file that is not served
	started time.Time // stands for the age of the built-in files
}

// A builtin describes a built-in file.
type builtin struct {
	fs.FileInfo
	time time.Time
}

func (builtin) Mode() fs.FileMode    { return 0o600 }
func (b builtin) ModTime() time.Time { return b.time }

type bytesFile struct{ *bytes.Reader }

func (bytesFile) Close() error { return nil }

func (o overlay) Stat(name string) (fs.FileInfo, error) {
	if name == o.hidden {
		return nil, ninep.ErrNotFound
	}
	info, err := o.FlatDirStore.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if info, err = fs.Stat(defaults.Files, path.Join(o.dir, name)); err != nil || info.IsDir() {
		return nil, ninep.ErrNotFound
	}
	return builtin{info, o.started}, nil
}

func (o overlay) List() ([]fs.FileInfo, error) {
	infos, err := o.FlatDirStore.List()
	entries, _ := defaults.Files.ReadDir(o.dir)
	for _, e := range entries {
		if info, _ := o.Stat(e.Name()); isBuiltin(info) {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return cmp.Compare(a.Name(), b.Name()) })
	return slices.DeleteFunc(infos, func(info fs.FileInfo) bool { return info.Name() == o.hidden }), err
}

func isBuiltin(info fs.FileInfo) bool {
	_, is := info.(builtin)
	return is
}

// showing returns a built-in file's content, if no file of the user's lies over it.
func (o overlay) showing(name string) (data []byte, ok bool) {
	if info, _ := o.Stat(name); !isBuiltin(info) {
		return nil, false
	}
	data, err := defaults.Files.ReadFile(path.Join(o.dir, name))
	return data, err == nil
}

// save makes a file appear whole.
func (o overlay) save(name string, data []byte) error {
	return o.in(true, func(root *os.Root) error {
		temporary := "." + rand.Text()
		err := root.WriteFile(temporary, data, 0o600)
		if err == nil {
			err = root.Rename(temporary, name)
		}
		if err != nil {
			_ = root.Remove(temporary)
		}
		return err
	})
}

func (o overlay) Open(name string, flag int) (File, error) {
	if data, ok := o.showing(name); ok && flag == os.O_RDONLY {
		return bytesFile{bytes.NewReader(data)}, nil
	} else if ok {
		if err := o.save(name, data); err != nil {
			return nil, err
		}
	}
	return o.FlatDirStore.Open(name, flag)
}

func (o overlay) Delete(name string) error {
	if _, ok := o.showing(name); ok {
		return fault.Denied.Errorf("%s is built in; it can be changed, but not removed", name)
	}
	return o.FlatDirStore.Delete(name)
}

// Rename copies a built-in file, since an editor moves the old version aside to save.
func (o overlay) Rename(from, to string) error {
	if data, ok := o.showing(from); ok {
		return o.save(to, data)
	}
	return o.FlatDirStore.Rename(from, to)
}
