package tool

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"ollie/runtime/backend"
	"ollie/runtime/limit"
	"ollie/runtime/lsp"
	"ollie/runtime/sandbox"
	"ollie/runtime/volume"
)

// The file tools run inside the sandbox, in its helper. This file carries
// their calls there, and holds what they share.

// A visit is a file tool's view from inside.
type visit struct {
	Tool  string
	Args  json.RawMessage
	Dir   string // the working directory
	Home  string
	Path  string // the path argument, made absolute
	Stamp string // of the file as the model last saw it; the tool updates it

	Result   string
	Image    *backend.Image    `json:",omitempty"`
	Stamps   map[string]string `json:",omitempty"` // from survey
	Findings []lsp.Finding     `json:",omitempty"` // for quote
}

type pathArgs interface{ path() string }

// onFiles is define for a tool that runs inside the sandbox.
func onFiles[A pathArgs](name, description string, run func(context.Context, *visit, A) (string, error)) Tool {
	t := define(name, description, func(ctx context.Context, h Host, a A) (string, error) {
		box, err := h.Box(ctx, None)
		if err != nil {
			return "", err
		}
		path := absolute(box, a.path())
		before := h.Stamp(path)
		if err := box.CheckWrite(path); err != nil && name == "file_write" {
			return "", err
		}
		v := visit{Tool: name, Dir: box.Dir, Home: box.Home(), Path: path, Stamp: before}
		var newErrors func() string
		if name == "file_edit" || name == "file_write" {
			newErrors = watchErrors(ctx, h, box, path)
		}
		if v.Args, err = json.Marshal(a); err == nil {
			err = box.Do(ctx, v, &v)
		}
		if err == nil && v.Stamp != before {
			err = h.SetStamp(path, v.Stamp)
		}
		if err == nil && v.Image != nil {
			return h.Show(ctx, *v.Image)
		} else if err == nil && newErrors != nil {
			v.Result += newErrors()
		}
		return v.Result, box.Explain(path, err)
	})
	t.inside = func(ctx context.Context, v *visit) (string, error) {
		var a A
		if err := json.Unmarshal(v.Args, &a); err != nil {
			return "", err
		}
		return run(ctx, v, a)
	}
	return t
}

// absolute returns the path that a model means.
func absolute(box *sandbox.Box, path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(box.Home(), rest)
	} else if !filepath.IsAbs(path) {
		return filepath.Join(box.Dir, path)
	}
	return filepath.Clean(path)
}

// ServeSandbox must come first in a program that runs tools. Where the program
// was started as a sandbox's helper or a volume's, it does not return.
func ServeSandbox() {
	volume.ServeLimit()
	if !sandbox.IsHelper() {
		return
	}
	tools := map[string]Tool{surveyJob: {inside: survey}, quoteJob: {inside: quote}}
	for _, t := range Builtin() {
		tools[t.Name] = t
	}
	sandbox.Serve(func(ctx context.Context, job json.RawMessage) (_ any, err error) {
		var v visit
		if err := json.Unmarshal(job, &v); err != nil {
			return nil, err
		}
		v.Result, err = tools[v.Tool].inside(ctx, &v)
		v.Args, v.Findings = nil, nil
		return v, err
	})
}

// name returns path as the model should write it.
func (v *visit) name(path string) string {
	return strings.TrimPrefix(path, strings.TrimSuffix(v.Dir, "/")+"/")
}

// openRegular opens a file for reading, and never blocks on a pipe.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a directory; list it with file_glob", path)
	} else if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

func stampOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// current returns the file's content, unless it changed since the model saw it.
func (v *visit) current() ([]byte, error) {
	f, info, err := openRegular(v.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > limit.EditedFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB for edits", v.name(v.Path), limit.EditedFile>>20)
	}
	data, err := io.ReadAll(f)
	if err == nil && v.Stamp != "" && v.Stamp != stampOf(data) {
		err = fmt.Errorf("%s changed since you read it; read it again first", v.name(v.Path))
	}
	return data, err
}

// replace gives the file new content, all or nothing. Its mode, its owner and
// the links to it stay.
func (v *visit) replace(data []byte) error {
	v.Stamp = stampOf(data)
	target, err := filepath.EvalSymlinks(v.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(v.Path), 0o777); err != nil {
			return err
		}
		return os.WriteFile(v.Path, data, 0o666)
	}
	var st unix.Stat_t
	if err == nil {
		err = errors.Join(unix.Stat(target, &st), unix.Access(target, unix.W_OK))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", v.Path, err)
	}
	dir := filepath.Dir(target)
	if st.Nlink == 1 && int(st.Uid) == os.Getuid() && unix.Access(dir, unix.W_OK) == nil {
		return renameio.WriteFile(target, data, 0o600, renameio.WithTempDir(dir))
	}
	// A new file could not stand in for this one. Claim the space first, so
	// that a full disk leaves the old content.
	f, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.WriteAt(data[min(int(st.Size), len(data)):], st.Size); err != nil {
		return errors.Join(err, f.Truncate(st.Size))
	}
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Truncate(int64(len(data)))
}
