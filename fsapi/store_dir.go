package fsapi

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"ollie/fsapi/ninep"
	"ollie/runtime/fault"
)

// A FlatDirStore is the regular files of a directory, which is made on the first
// write. The function gives its path, so that a change of config counts at once.
// No name or symlink leads out of it.
type FlatDirStore func() string

func (d FlatDirStore) in(making bool, f func(*os.Root) error) error {
	dir := d()
	if making {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return f(root)
}

func statRegular(root *os.Root, name string) (fs.FileInfo, error) {
	info, err := root.Stat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Denied.Wrap(err)
	} else if err != nil || !info.Mode().IsRegular() {
		return nil, ninep.ErrNotFound
	}
	return info, nil
}

// Stat implements Store.
func (d FlatDirStore) Stat(name string) (info fs.FileInfo, err error) {
	err = d.in(false, func(root *os.Root) error {
		info, err = statRegular(root, name)
		return err
	})
	return info, err
}

// List implements Store.
func (d FlatDirStore) List() (infos []fs.FileInfo, err error) {
	err = d.in(false, func(root *os.Root) error {
		entries, err := fs.ReadDir(root.FS(), ".")
		for _, e := range entries {
			if info, err := statRegular(root, e.Name()); err == nil {
				infos = append(infos, info)
			}
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return infos, err
}

// Open implements Store.
func (d FlatDirStore) Open(name string, flag int) (file File, err error) {
	err = d.in(false, func(root *os.Root) error {
		if _, err = statRegular(root, name); err == nil {
			file, err = root.OpenFile(name, flag, 0)
		}
		return err
	})
	return file, err
}

// Create implements Store.
func (d FlatDirStore) Create(name string, mode fs.FileMode) error {
	return d.in(true, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		return f.Close()
	})
}

// Delete implements Store.
func (d FlatDirStore) Delete(name string) error {
	return d.in(false, func(root *os.Root) error { return root.Remove(name) })
}

// Rename implements Store.
func (d FlatDirStore) Rename(from, to string) error {
	return d.in(false, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(to), 0o700); err != nil {
			return err
		}
		return root.Rename(from, to)
	})
}
