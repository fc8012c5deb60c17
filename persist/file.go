package persist

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
)

// An appendFile is a file that only grows, by whole writes.
type appendFile struct {
	*os.File
	size   int64
	dirty  atomic.Bool
	sealed error // why it could be opened only for reading
}

func openAppend(name string) (*appendFile, error) {
	f, sealed := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if sealed != nil { // what is on a read-only file system can still be read
		if f, _ = os.Open(name); f == nil {
			return nil, sealed
		}
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		f.Close()
		return nil, err
	}
	return &appendFile{File: f, size: size, sealed: sealed}, nil
}

// add appends all of data, or none of it.
func (f *appendFile) add(data []byte) error {
	if f.sealed != nil {
		return f.sealed
	}
	f.dirty.Store(true)
	if _, err := f.WriteAt(data, f.size); err != nil {
		_ = f.Truncate(f.size) // if this fails, the next write covers the scrap
		return err
	}
	f.size += int64(len(data))
	return nil
}

func (f *appendFile) cut(size int64) error {
	old := f.size
	if f.size = size; size == old || f.sealed != nil {
		return nil //nolint:nilerr // readers go by size, so the scrap can stay
	}
	return f.Truncate(size)
}

// sync does nothing to a file that is clean or closed.
func (f *appendFile) sync() error {
	if f == nil || !f.dirty.Swap(false) {
		return nil
	}
	if err := f.Sync(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// searchBack reads the file backwards, in blocks that overlap by overlap
// bytes, until find gives a place in one. It returns that offset, or -1.
func (f *appendFile) searchBack(from int64, overlap int, find func(block []byte) int) (int64, error) {
	for end, size := from, int64(4<<10); end > 0; size = min(2*size, 1<<20) {
		start := max(end-size, 0)
		block := make([]byte, min(end+int64(overlap), from)-start)
		if _, err := f.ReadAt(block, start); err != nil {
			return 0, err
		}
		if i := find(block); i >= 0 {
			return start + int64(i), nil
		}
		end = start
	}
	return -1, nil
}

// lastIndex returns the offset of the last occurrence of s before an offset, or -1.
func (f *appendFile) lastIndex(s string, before int64) (int64, error) {
	return f.searchBack(before, len(s), func(block []byte) int { return bytes.LastIndex(block, []byte(s)) })
}
