// Package ninep is plain 9P2000 on the plan9 codec: a server for a tree of
// Nodes, and a client. Unlike the codec's own, a clunk can fail, a call can be
// cancelled, and a disconnect releases the reads that wait.
package ninep

import (
	"context"
	"hash/fnv"
	"io/fs"
	"time"

	"9fans.net/go/plan9"
)

// Info describes a Node.
type Info struct {
	Name string
	ID   string // unique in the tree, and the same after a rename
	Mode fs.FileMode
	Size int64
	Time time.Time
}

// A Node is a file or a directory. What it leaves nil is not permitted. Only
// Read may consume anything: clients walk, stat and open as they please.
type Node struct {
	Stat   func() (Info, error)
	Remove func() error
	Rename func(name string) error

	Walk   func(name string) (*Node, error)
	List   func() ([]Info, error)
	Create func(name string, mode fs.FileMode) error

	Open func(flag int) (*File, error) // flag is as for os.OpenFile
}

// A File is an open Node. Read may run beside any other call, and the others
// come one at a time, in the order sent.
type File struct {
	Read  func(ctx context.Context, p []byte, offset int64) (int, error) // 0 is the end
	Write func(ctx context.Context, p []byte, offset int64) error
	// Close is told whether the client closed the file, or only went away.
	Close func(clunked bool) error

	// These succeed and do nothing if they are nil.
	Truncate func(size int64) error
	Chmod    func(fs.FileMode) error
	Sync     func() error

	Stat func() (Info, error) // in place of the Node's
}

// Append is the open mode for O_APPEND, as Linux's 9P client sends it.
const Append = 0x80

func (i Info) qid() plan9.Qid {
	hash := fnv.New64a()
	hash.Write([]byte(i.ID))
	qid := plan9.Qid{Path: hash.Sum64() >> 1}
	if i.Mode.IsDir() {
		qid.Type = plan9.QTDIR
	}
	if i.Mode&fs.ModeAppend != 0 {
		qid.Type = plan9.QTAPPEND
	}
	return qid
}

func (i Info) bytes(owner string) []byte {
	qid, seconds := i.qid(), uint32(i.Time.Unix())
	dir := plan9.Dir{
		Name: i.Name, Qid: qid, Mode: plan9.Perm(qid.Type)<<24 | plan9.Perm(i.Mode.Perm()), Length: uint64(i.Size),
		Atime: seconds, Mtime: seconds, Uid: owner, Gid: owner, Muid: owner,
	}
	data, _ := dir.Bytes() // it cannot fail
	return data
}
