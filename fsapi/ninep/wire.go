package ninep

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"9fans.net/go/plan9"

	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// Unit is the most data in one message.
const Unit = 128 << 10

const maxMessage = Unit + plan9.IOHDRSZ

// receive reads a message. The codec would allocate whatever size it was told.
func receive(in *bufio.Reader, most uint32) (*plan9.Fcall, error) {
	head, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(head)
	if size < 7 || size > most {
		return nil, plan9.ProtocolError("invalid message size")
	}
	message := make([]byte, size)
	if _, err := io.ReadFull(in, message); err != nil {
		return nil, err
	}
	return plan9.UnmarshalFcall(message)
}

// An error travels as "word: text". The words are those in which 9pfuse finds an errno.
var kinds = [...]struct {
	kind  fault.Kind
	word  string
	errno syscall.Errno
}{
	{fault.NotFound, "not found", syscall.ENOENT},
	{fault.Denied, "permission denied", syscall.EACCES},
	{fault.Exists, "file exists", syscall.EEXIST},
	{fault.Invalid, "invalid argument", syscall.EINVAL},
	{fault.Config, "invalid argument in a config file", syscall.EINVAL},
	{fault.Busy, "in use", syscall.EBUSY},
	{fault.Limit, "too long", syscall.EFBIG},
}

func errorString(err error) string {
	kind := fault.KindOf(err)
	cause := text.Head(text.Clean(err.Error()), 2000)
	for _, k := range kinds {
		if k.kind == kind || kind == fault.Failed && errors.Is(err, k.errno) {
			return k.word + ": " + cause
		}
	}
	return "i/o error: " + cause
}

func parseError(s string) error {
	word, cause, _ := strings.Cut(s, ": ")
	for _, k := range kinds {
		if k.word == word {
			return k.kind.Errorf("%s", cause)
		}
	}
	return errors.New(strings.TrimPrefix(s, "i/o error: "))
}

// Errno returns the nearest errno to an error from a Client.
func Errno(err error) syscall.Errno {
	if err == nil {
		return 0
	}
	for _, k := range kinds {
		if k.kind == fault.KindOf(err) {
			return k.errno
		}
	}
	if errors.Is(err, ErrUnreachable) {
		return syscall.ECONNREFUSED
	}
	return syscall.EIO
}

// ErrNotFound is a Walk's error for a name that is not there.
var ErrNotFound = fault.NotFound.Wrap(fs.ErrNotExist)

func errDenied(action string) error { return fault.Denied.Errorf("this file cannot be %s", action) }
