package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

const (
	readyFD   = 3
	readyWord = "ready"
)

func (c *command) logFile() string { return filepath.Join(c.cfg.State, "olliesrv.log") }

// background runs this program in a session of its own, and waits until it says
// that it is ready, or why not.
func (c *command) background(env []string, args ...string) error {
	self, err := os.Executable()
	if err := cmp.Or(err, os.MkdirAll(c.cfg.State, 0o700)); err != nil {
		return err
	}
	output, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", append(os.Environ(), env...), output, output
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{w}, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	if w.Close(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	if said, _ := io.ReadAll(r); string(said) != readyWord {
		return errors.New(cmp.Or(string(said), "it exited; see "+c.logFile()))
	}
	return nil
}

// reporting is the other side of background.
func reporting(run func(ready func()) error) error {
	syscall.CloseOnExec(readyFD)
	pipe := os.NewFile(readyFD, "ready")
	var once sync.Once
	say := func(word any) {
		once.Do(func() {
			fmt.Fprint(pipe, word)
			pipe.Close()
		})
	}
	err := run(func() { say(readyWord) })
	say(err)
	return err
}
