package dbusapi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"ollie/dbusapi/client"
	"ollie/runtime"
)

// claimTime is how long widgets have to say that they will show a session.
const claimTime = 1500 * time.Millisecond

// showings are the sessions that were asked for, and that nobody shows yet.
type showings struct {
	mu        sync.Mutex
	unclaimed map[*runtime.Session]*time.Timer
}

// Show puts a session before the user: in a widget, or else in a terminal.
func (s *Server) Show(session *runtime.Session) {
	s.showings.mu.Lock()
	defer s.showings.mu.Unlock()
	if s.showings.unclaimed[session] != nil {
		return
	}
	s.showings.unclaimed[session] = time.AfterFunc(claimTime, func() {
		if !s.showings.claim(session) {
			return
		}
		if err := openTerminal(session.ID()); err != nil {
			s.Warn(fmt.Errorf("cannot open a terminal (%w); in one of your own, run: ollie attach %s", err, session.ID()))
		}
	})
	s.signals.later(func() { s.signals.emit(client.Sessions, "ShowRequested", session.ID()) })
}

func (w *showings) claim(session *runtime.Session) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	timer := w.unclaimed[session]
	if timer != nil {
		timer.Stop()
		delete(w.unclaimed, session)
	}
	return timer != nil
}

func (x sessions) Show(s *runtime.Session) error {
	x.server.Show(s)
	return nil
}

func (x sessions) ClaimShow(s *runtime.Session) (bool, error) { return x.server.showings.claim(s), nil }

// terminals each take a command as separate arguments, so that no shell reads
// a session's name.
var terminals = [...]string{"xdg-terminal-exec", "konsole -e", "ptyxis --", "gnome-terminal --", "xfce4-terminal -x", "foot", "kitty", "alacritty -e", "xterm -e"}

func openTerminal(id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, terminal := range terminals {
		argv := append(strings.Fields(terminal), filepath.Join(filepath.Dir(self), "ollie"), "attach", "--", id)
		if cmd := exec.Command(argv[0], argv[1:]...); cmd.Err == nil {
			return cmd.Run()
		}
	}
	return fmt.Errorf("none is installed")
}
