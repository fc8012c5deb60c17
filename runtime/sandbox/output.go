package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// An Output keeps the start and the end of what a command writes, in bounded
// memory. It is safe for concurrent use.
type Output struct {
	mu    sync.Mutex
	keep  int
	head  []byte
	tail  []byte
	total int

	box   *Box // where to save a long output; nil for nowhere
	file  *os.File
	name  string
	saved int
}

// NewOutput returns an Output that keeps about keep bytes.
func NewOutput(keep int) *Output { return &Output{keep: keep} }

// SavedOutput returns an Output that keeps as much as a model should see, and
// saves anything longer where the sandbox can read it. The caller closes it.
func (b *Box) SavedOutput() *Output { return &Output{keep: limit.ToolResult - 1024, box: b} }

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.box != nil && o.total+len(p) > o.keep {
		o.startSaving()
	}
	o.save(p)
	o.total += len(p)
	room := min(max(o.keep/2-len(o.head), 0), len(p))
	if o.tail != nil {
		room = 0
	}
	o.head = append(o.head, p[:room]...)
	rest := p[room:]
	if len(rest) > 0 {
		o.tail = append(o.tail, rest[max(len(rest)-o.keep, 0):]...)
	}
	if len(o.tail) > 2*o.keep {
		o.tail = o.tail[:copy(o.tail, o.tail[len(o.tail)-o.keep:])]
	}
	return len(p), nil
}

func (o *Output) startSaving() {
	name := "output-" + rand.Text()[:8] + ".txt"
	// O_EXCL also refuses a symlink that a command put there.
	o.file, _ = os.OpenFile(filepath.Join(o.box.HostTmp, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	o.name, o.box = filepath.Join(o.box.Tmp, name), nil
	o.save(o.head)
	o.save(o.tail)
}

func (o *Output) save(p []byte) {
	if o.file == nil {
		return
	}
	n, err := o.file.Write(p[:min(len(p), limit.SavedOutput-o.saved)])
	if o.saved += n; err != nil || n < len(p) {
		o.file.Close()
		o.file = nil
	}
}

// Close stops saving. From then on the Output keeps about keep bytes.
func (o *Output) Close(keep int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.file.Close()
	o.file, o.box, o.keep = nil, nil, max(keep, o.keep)
}

// String returns what was kept, as valid text.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.total <= o.keep && o.total == len(o.head)+len(o.tail) {
		return text.Clean(string(o.head) + string(o.tail))
	}
	tail := text.Tail(string(o.tail), o.keep-len(o.head))
	where := ""
	if o.saved == o.total {
		where = "; all of it is in " + o.name
	} else if o.saved > 0 {
		where = fmt.Sprintf("; the first %d bytes are in %s", o.saved, o.name)
	}
	return text.Clean(fmt.Sprintf("%s\n[%d bytes left out%s]\n%s", o.head, o.total-len(o.head)-len(tail), where, tail))
}
