package ninep

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"strings"

	"9fans.net/go/plan9"
)

// A Fid is a client's hold on a file. It follows the file through a rename.
type Fid struct {
	Client *Client
	number uint32
}

func (f Fid) call(ctx context.Context, t plan9.Fcall) (plan9.Fcall, error) {
	t.Fid = f.number
	r, err := f.Client.call(ctx, &t)
	if err != nil {
		return plan9.Fcall{}, err
	}
	return *r, nil
}

// Walk returns a new Fid, for a path below f.
func (f Fid) Walk(ctx context.Context, path string) (Fid, error) {
	names, to := strings.FieldsFunc(path, func(r rune) bool { return r == '/' }), Fid{f.Client, f.Client.fids.Add(1)}
	if len(names) > plan9.MAXWELEM || len(path) > 4096 {
		return to, ErrNotFound
	}
	r, err := f.call(ctx, plan9.Fcall{Type: plan9.Twalk, Newfid: to.number, Wname: names})
	if err == nil && len(r.Wqid) < len(names) {
		err = ErrNotFound
	}
	return to, err
}

// Open opens f, with a mode of package plan9.
func (f Fid) Open(ctx context.Context, mode uint8) (plan9.Qid, error) {
	r, err := f.call(ctx, plan9.Fcall{Type: plan9.Topen, Mode: mode})
	return r.Qid, err
}

// Create makes a file in the directory f, which becomes that file, open.
func (f Fid) Create(ctx context.Context, name string, perm plan9.Perm, mode uint8) error {
	_, err := f.call(ctx, plan9.Fcall{Type: plan9.Tcreate, Name: name, Perm: perm, Mode: mode})
	return err
}

// Read reads once. No data is the end of the file.
func (f Fid) Read(ctx context.Context, most int, offset int64) ([]byte, error) {
	r, err := f.call(ctx, plan9.Fcall{Type: plan9.Tread, Offset: uint64(offset), Count: uint32(min(most, f.Client.unit))})
	return r.Data, err
}

// Copy copies the whole of an open file to w, as it comes.
func (f Fid) Copy(ctx context.Context, w io.Writer) error {
	for offset := int64(0); ; {
		data, err := f.Read(ctx, Unit, offset)
		if len(data) == 0 {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
		offset += int64(len(data))
	}
}

// Write writes all of p. An empty p is sent too.
func (f Fid) Write(ctx context.Context, p []byte, offset int64) error {
	for {
		r, err := f.call(ctx, plan9.Fcall{Type: plan9.Twrite, Offset: uint64(offset), Data: p[:min(len(p), f.Client.unit)]})
		if err != nil || int(r.Count) >= len(p) {
			return err
		} else if r.Count == 0 {
			return io.ErrShortWrite
		}
		p, offset = p[r.Count:], offset+int64(r.Count)
	}
}

// List opens a directory and reads it.
func (f Fid) List(ctx context.Context) (dirs []*plan9.Dir, err error) {
	var listing strings.Builder
	if _, err = f.Open(ctx, plan9.OREAD); err == nil {
		err = f.Copy(ctx, &listing)
	}
	for rest := []byte(listing.String()); len(rest) >= 2 && err == nil; {
		size := min(2+int(binary.LittleEndian.Uint16(rest)), len(rest))
		var dir *plan9.Dir
		dir, err = plan9.UnmarshalDir(rest[:size])
		dirs, rest = append(dirs, dir), rest[size:]
	}
	return dirs, err
}

// Stat describes the file.
func (f Fid) Stat(ctx context.Context) (*plan9.Dir, error) {
	r, err := f.call(ctx, plan9.Fcall{Type: plan9.Tstat})
	if err != nil {
		return nil, err
	}
	return plan9.UnmarshalDir(r.Stat)
}

// Wstat changes what change sets. With no change it syncs the file.
func (f Fid) Wstat(ctx context.Context, change func(*plan9.Dir)) error {
	var dir plan9.Dir
	dir.Null()
	change(&dir)
	stat, err := dir.Bytes()
	_, failure := f.call(ctx, plan9.Fcall{Type: plan9.Twstat, Stat: stat})
	return cmp.Or(err, failure)
}

// Remove removes the file, and lets go of f.
func (f Fid) Remove(ctx context.Context) error {
	_, err := f.call(ctx, plan9.Fcall{Type: plan9.Tremove})
	return err
}

// Clunk lets go of f. That is when a control file acts on what was written.
func (f Fid) Clunk(ctx context.Context) error {
	_, err := f.call(ctx, plan9.Fcall{Type: plan9.Tclunk})
	return err
}

// Drop is Clunk with no waiting.
func (f Fid) Drop() {
	go func() { _ = f.Clunk(context.Background()) }()
}
