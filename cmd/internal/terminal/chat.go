// Package terminal is the chat that `ollie` shows in a terminal.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ollie/dbusapi/client"
	"ollie/runtime/fault"
	"ollie/runtime/text"
)

const (
	ctrlB     = "\x02"
	ctrlC     = "\x03"
	ctrlD     = "\x04"
	clearLine = "\x05\x15" // to the end, and erase back to the start

	backlog = 50 // entries shown on attaching
)

var errEnded = errors.New("the session has ended")

// A chat runs on one goroutine. It shows the session until it is idle or a key
// is pressed, and then reads a prompt; what it misses meanwhile it catches up on.
type chat struct {
	ctx      context.Context
	bus      *client.Client
	id       string
	signals  <-chan *dbus.Signal
	keys     chan string
	ahead    string // keys that the editor has not taken yet
	editor   *editor
	commands []string
	render   renderer

	cursor int64
	busy   bool
	typed  string           // a prompt that is on the screen already
	asking *client.Approval // the question on the screen
	reply  string           // typed in answer to it
}

// Chat talks with a session until Ctrl-D. It returns the session's id by then,
// or "" if the session has ended.
func Chat(ctx context.Context, bus *client.Client, id, historyFile string) (string, error) {
	c := &chat{ctx: ctx, bus: bus, id: id, keys: make(chan string), render: renderer{out: os.Stdout, color: os.Getenv("NO_COLOR") == "", index: -1}}
	commands, err := client.Value[[]client.Command](bus.Sessions(ctx, "ListCommands"))
	if err == nil {
		c.signals, err = bus.Signals(ctx)
	}
	if err == nil {
		err = bus.Sessions(ctx, "Locate", id, int64(-backlog)).Store(&c.cursor, new(int64))
	}
	if err == nil {
		err = bus.Sessions(ctx, "Watch", id, true).Err
	}
	if err != nil {
		return id, err
	}
	for _, command := range commands {
		c.commands = append(c.commands, "/"+command.Name)
	}
	c.editor = newEditor(c.readKeys, loadHistory(historyFile), c.commands)

	restore, err := takeKeys()
	if err != nil {
		return id, err
	}
	defer restore()
	c.editor.SetBracketedPasteMode(true)
	defer c.editor.SetBracketedPasteMode(false)
	go c.listen()
	c.render.line(dim, "/help lists the commands. Ctrl-C interrupts, Ctrl-B detaches a command, Ctrl-D leaves.")
	for err == nil {
		err = c.step()
	}
	c.render.write("", "\n")
	switch {
	case errors.Is(err, errEnded):
		return "", nil
	case errors.Is(err, io.EOF):
		return c.id, nil
	}
	return c.id, err
}

// takeKeys has the terminal send each key at once, and leaves its output alone.
func takeKeys() (restore func(), err error) {
	const fd = 0
	old, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	if mode, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
		mode.Oflag |= unix.OPOST
		_ = unix.IoctlSetTermios(fd, unix.TCSETS, mode)
	}
	return func() { _ = term.Restore(fd, old) }, nil
}

// listen reads the keyboard for as long as the program runs.
func (c *chat) listen() {
	defer close(c.keys)
	var paste pasteJoiner
	for buffer := make([]byte, 64<<10); ; {
		n, err := os.Stdin.Read(buffer)
		if err != nil {
			return
		}
		c.keys <- paste.join(string(buffer[:n]))
	}
}

func (c *chat) step() error {
	if err := c.catchUp(); err != nil {
		return err
	}
	if !c.busy || c.ahead != "" && c.asking == nil {
		return c.prompt()
	}
	keys, err := c.wait(true)
	switch {
	case errors.Is(err, errInterrupted):
		return nil
	case err != nil:
		return err
	case keys == ctrlC:
		c.complain(c.bus.Manager(c.ctx, "Interrupt", c.id).Err)
	case keys == ctrlB:
		c.command("/detach")
	case keys == ctrlD:
		return io.EOF
	case c.asking != nil:
		c.answer(keys)
	default:
		c.ahead += keys
	}
	return nil
}

// wait returns the next keys. With news set, it returns errInterrupted as soon
// as there is something to show.
func (c *chat) wait(news bool) (string, error) {
	for {
		select {
		case keys, open := <-c.keys:
			if !open {
				return "", io.EOF
			}
			return keys, nil
		case <-c.ctx.Done():
			return "", io.EOF
		case signal, open := <-c.signals:
			if !open {
				return "", errors.New("the session bus has gone")
			}
			if ours, err := c.hear(signal); err != nil {
				return "", err
			} else if ours && news {
				return "", errInterrupted
			}
		}
	}
}

// hear reports whether a signal is about this session.
func (c *chat) hear(signal *dbus.Signal) (bool, error) {
	if signal.Name == client.Restarted {
		return true, c.bus.Sessions(c.ctx, "Watch", c.id, true).Err
	}
	if len(signal.Body) == 0 || signal.Body[0] != c.id {
		return false, nil
	}
	switch signal.Name {
	case client.Manager + ".SessionKilled":
		return true, errEnded
	case client.Manager + ".SessionRenamed":
		c.id, _ = signal.Body[1].(string)
	}
	return true, nil
}

// catchUp shows what is new. The state comes first: once it is idle, the chat is whole.
func (c *chat) catchUp() error {
	state, err := client.Value[string](c.bus.Manager(c.ctx, "GetState", c.id))
	if err == nil {
		c.busy = state != "idle"
		c.cursor, err = c.bus.Entries(c.ctx, c.id, c.cursor, func(e client.Entry) {
			if e.Kind == "user" && e.Text == c.typed {
				c.typed = ""
			} else {
				c.render.entry(e)
			}
		})
	}
	if err != nil {
		return c.explain(err)
	}
	approvals, err := client.Value[[]client.Approval](c.bus.Sessions(c.ctx, "ListApprovals"))
	approvals = slices.DeleteFunc(approvals, func(a client.Approval) bool { return a.Session != c.id })
	if len(approvals) == 0 {
		c.asking = nil
	} else if c.asking == nil || c.asking.ID != approvals[0].ID {
		c.asking, c.reply = &approvals[0], ""
		c.render.endLine()
		c.render.write(bold, Question(*c.asking))
	}
	return err
}

// explain waits for the signal that says why the session's id no longer works.
func (c *chat) explain(err error) error {
	if fault.KindOf(err) != fault.NotFound {
		return err
	}
	for old := c.id; c.id == old; {
		select {
		case signal, open := <-c.signals:
			if !open {
				return err
			}
			if _, err := c.hear(signal); err != nil {
				return err
			}
		case <-time.After(time.Second):
			return errEnded
		}
	}
	return c.catchUp()
}

// answer takes keys typed at a question. It needs Enter, so that no stray key allows anything.
func (c *chat) answer(keys string) {
	typed, _, entered := strings.Cut(keys, "\r")
	if typed == "\x7f" {
		fmt.Print(strings.Repeat("\b \b", len(c.reply)))
		c.reply, typed = "", ""
	}
	c.reply += typed
	if c.render.write("", typed); entered {
		c.render.endLine()
		c.complain(c.bus.Sessions(c.ctx, "Answer", c.asking.ID, AnswerOf(c.reply, *c.asking)).Err)
	}
}

// readKeys feeds the editor. During a turn the news waits until the line is done.
func (c *chat) readKeys(p []byte) (n int, err error) {
	if c.ahead == "" {
		if c.ahead, err = c.wait(!c.busy); err != nil {
			return 0, err
		}
	}
	if strings.Contains(c.ahead, ctrlC) {
		c.ahead = clearLine + "\r"
		c.editor.lines.Reset()
		_ = c.bus.Manager(c.ctx, "Interrupt", c.id) // the next catchUp reports any failure
	}
	// No further than one line, so that what follows is still ours to route.
	line := c.ahead[:cmp.Or(strings.IndexByte(c.ahead, '\r')+1, len(c.ahead))]
	n = copy(p, line)
	c.ahead = c.ahead[n:]
	return n, nil
}

func (c *chat) prompt() error {
	c.render.endLine()
	prompt, err := c.editor.readPrompt()
	name, _, _ := strings.Cut(strings.TrimSpace(prompt), " ")
	switch {
	case errors.Is(err, errInterrupted) || err == nil && name == "":
		return nil
	case err != nil:
		return err
	case name == "/quit" || name == "/exit":
		return io.EOF
	case slices.Contains(c.commands, name):
		c.command(prompt)
	default:
		if err := c.bus.Manager(c.ctx, "Submit", c.id, text.Clean(prompt)).Err; err != nil {
			c.complain(err)
		} else if c.busy {
			c.render.line(dim, ":: queued; /irw TEXT steers the running turn instead")
		} else {
			c.typed = prompt
		}
	}
	return nil
}

func (c *chat) command(line string) {
	output, err := client.Value[string](c.bus.Sessions(c.ctx, "Command", c.id, text.Clean(line)))
	if c.complain(err); output != "" {
		c.render.line("", output)
	}
}

func (c *chat) complain(err error) {
	if err != nil {
		c.render.line(red, "error: "+err.Error())
	}
}
