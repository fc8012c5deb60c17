package persist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"ollie/runtime"
)

// A journal is one session's directory.
type journal struct {
	store *Store
	last  runtime.EntryKind // of the newest entry

	mu  sync.Mutex // against Sync, for changes to the fields below
	dir string
	files
	named bool // the directory and its entries are on the disk
}

type files struct{ log, chat, reasoning, index *appendFile }

func (f files) all() []*appendFile { return []*appendFile{f.chat, f.reasoning, f.index, f.log} }

// An index line has a fixed width, so that the nth can be read directly.
const (
	indexFormat = "%-9s %012d %012d\n"
	indexWidth  = 9 + 1 + 12 + 1 + 12 + 1
)

func (j *journal) SaveMeta(meta runtime.Meta) error {
	data, err := encodeMeta(meta)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(j.dir, metaFile), data, 0o600, renameio.WithTempDir(j.dir))
}

func (j *journal) Rename(id string) error {
	dir := filepath.Join(j.store.dir, id)
	// A directory of that name may hold a session in a newer format.
	if _, err := os.Lstat(dir); err == nil {
		return &os.LinkError{Op: "rename", Old: j.dir, New: dir, Err: unix.EEXIST}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := os.Rename(j.dir, dir); err != nil {
		return err
	}
	j.dir, j.named = dir, false
	return nil
}

func (j *journal) Open() (settled bool, err error) {
	j.Close()
	j.mu.Lock()
	for name, f := range map[string]**appendFile{logFile: &j.log, chatFile: &j.chat, reasoningFile: &j.reasoning, indexFile: &j.index} {
		if err == nil {
			*f, err = openAppend(filepath.Join(j.dir, name))
		}
	}
	j.mu.Unlock()
	if err == nil {
		err = j.repairChat()
	}
	if err == nil {
		settled, err = j.repairLog()
	}
	if err != nil {
		j.Close()
	}
	return settled, j.checked(err)
}

// checked sets the session aside if err says that it is corrupt.
func (j *journal) checked(err error) error {
	if errors.Is(err, errCorrupt) {
		return j.setAside(err)
	}
	return err
}

func (j *journal) OpenChat() (io.ReadCloser, error) { return os.Open(filepath.Join(j.dir, chatFile)) }

func (j *journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, f := range j.all() {
		if f != nil {
			f.Close()
		}
	}
	j.files = files{}
}

func (j *journal) Append(r runtime.Record) error {
	var line bytes.Buffer
	out := json.NewEncoder(&line)
	out.SetEscapeHTML(false)
	if err := out.Encode(r); err != nil {
		return err
	}
	return j.log.add(line.Bytes())
}

func (j *journal) textFile(reasoning bool) *appendFile {
	if reasoning {
		return j.reasoning
	}
	return j.chat
}

// Begin writes the index first: an entry with no text is easy to drop on
// repair, where text with no entry would join the one before.
func (j *journal) Begin(kind runtime.EntryKind, text string) error {
	if err := j.index.add(fmt.Appendf(nil, indexFormat, kind, j.chat.size, j.reasoning.size)); err != nil {
		return err
	}
	if err := j.textFile(kind == runtime.Reasoning).add([]byte(text)); err != nil {
		return errors.Join(err, j.index.cut(j.index.size-indexWidth))
	}
	j.last = kind
	return nil
}

func (j *journal) Extend(text string) error {
	return j.textFile(j.last == runtime.Reasoning).add([]byte(text))
}

func (j *journal) End() runtime.Mark {
	return runtime.Mark{Index: j.index.size / indexWidth, Chat: j.chat.size, Reasoning: j.reasoning.size}
}

func (j *journal) Mark(index int64) (runtime.Mark, error) {
	if end := j.End(); index >= end.Index {
		return end, nil
	}
	var line [indexWidth]byte
	if _, err := j.index.ReadAt(line[:], index*indexWidth); err != nil {
		return runtime.Mark{}, err
	}
	if fields := strings.Fields(string(line[:])); len(fields) == 3 {
		chat, err1 := strconv.ParseInt(fields[1], 10, 64)
		reasoning, err2 := strconv.ParseInt(fields[2], 10, 64)
		if err1 == nil && err2 == nil {
			return runtime.Mark{Index: index, Kind: runtime.EntryKind(fields[0]), Chat: chat, Reasoning: reasoning}, nil
		}
	}
	return runtime.Mark{}, fmt.Errorf("line %d of %s is %w", index+1, indexFile, errCorrupt)
}

func (j *journal) ReadAt(p []byte, offset int64, reasoning bool) error {
	_, err := j.textFile(reasoning).ReadAt(p, offset)
	return err
}

func (j *journal) Sync() error {
	j.mu.Lock()
	open, dir, named := j.all(), j.dir, j.named
	j.named = j.log != nil
	j.mu.Unlock()
	var errs []error
	for _, f := range open {
		errs = append(errs, f.sync())
	}
	if !named {
		errs = append(errs, syncPath(filepath.Join(dir, metaFile)), syncPath(dir), syncPath(j.store.dir))
	}
	return errors.Join(errs...)
}

func syncPath(name string) error {
	f, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) { // renamed or removed meanwhile
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

func (j *journal) Remove(transcripts string) error {
	if transcripts != "" && j.chat.size > 0 {
		if err := j.saveTranscript(transcripts); err != nil {
			return err
		}
	}
	if err := j.Rename(removingPrefix + timestamp()); err != nil {
		return err
	}
	j.Close()
	_ = os.RemoveAll(j.dir) // the next Load finishes what this cannot
	return nil
}

func (j *journal) saveTranscript(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	name := filepath.Join(dir, timestamp()+"-chat.md")
	// A link needs no space, so a session can be killed on a full disk.
	err := j.chat.sync()
	if err == nil && os.Link(filepath.Join(j.dir, chatFile), name) != nil {
		err = j.copyChat(name)
	}
	if err != nil {
		return err
	}
	return syncPath(dir)
}

func (j *journal) copyChat(name string) error {
	f, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // it only removes the temporary file
	if _, err := io.Copy(f, io.NewSectionReader(j.chat, 0, j.chat.size)); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}
