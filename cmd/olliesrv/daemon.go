package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"9fans.net/go/plan9"
	"golang.org/x/sys/unix"

	"ollie/cmd/internal/daemon"
	"ollie/fsapi/bridge"
	"ollie/fsapi/ninep"
	"ollie/runtime/config"
	"ollie/runtime/limit"
)

// running returns the daemon's pid, and what it says of itself.
func (c *command) running() (pid int, about map[string]string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*limit.Attach)
	defer cancel()
	client, err := ninep.Dial(ctx, c.cfg.Socket(), "")
	if errors.Is(err, ninep.ErrUnreachable) {
		return 0, nil, errNotRunning
	} else if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", c.cfg.Socket(), err)
	}
	defer client.Close()
	var text strings.Builder
	fid, err := client.Root.Walk(ctx, "daemon")
	if err == nil {
		_, err = fid.Open(ctx, plan9.OREAD)
	}
	if err == nil {
		err = fid.Copy(ctx, &text)
	}
	return client.PID, config.EnvMap(strings.Fields(text.String())), err
}

// alone keeps two starts, or a start and a stop, from crossing.
func (c *command) alone() (done func(), err error) {
	if err := os.MkdirAll(c.cfg.State, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(c.cfg.State)
	if err != nil {
		return nil, err
	}
	return func() { dir.Close() }, unix.Flock(int(dir.Fd()), unix.LOCK_EX)
}

func (c *command) start() error {
	done, err := c.alone()
	if err != nil {
		return err
	}
	defer done()
	pid, about, err := c.running()
	if err == nil {
		var differences []string
		for _, want := range c.Settings(c.cfg) {
			if about[want.Key] != want.Value {
				differences = append(differences, want.Key+"="+cmp.Or(about[want.Key], "none"))
			}
		}
		switch has := strings.Join(differences, " and "); {
		case has == "":
			return c.mountLocal()
		case about["busy"] != "0":
			return fmt.Errorf("the daemon runs with %s, and was not restarted, since sessions are at work (%s); wait for them, or run `olliesrv stop` first", has, about["busy"])
		default:
			if err := c.canListen(about["listening"]); err != nil {
				return fmt.Errorf("the daemon runs with %s, and was not restarted: %w", has, err)
			}
			log.Printf("restarting the daemon, which ran with %s", has)
			err = terminate(pid)
		}
	}
	if err != nil && !errors.Is(err, errNotRunning) {
		return err
	}
	if err := c.background(nil, "serve", fmt.Sprint("-strict=", c.Strict), fmt.Sprint("-yolo=", c.Yolo), "-tcp="+c.TCP); err != nil {
		return err
	}
	return c.mountLocal()
}

// canListen tries the new TCP address, so that a bad one does not cost the daemon
// that runs. held is the address that this one will give up.
func (c *command) canListen(held string) error {
	wanted := cmp.Or(c.TCP, c.cfg.TCP)
	if wanted == "" {
		return nil
	}
	_, address := ninep.Address(wanted)
	l, err := net.Listen("tcp", address)
	if err == nil {
		return l.Close()
	}
	if _, port, _ := net.SplitHostPort(address); errors.Is(err, unix.EADDRINUSE) && strings.HasSuffix(held, ":"+port) {
		return nil
	}
	return err
}

func (c *command) serve() error {
	return reporting(func(ready func()) error {
		log.SetFlags(log.LstdFlags)
		c.Ready = func() error { ready(); return nil }
		return daemon.Run(c.Options)
	})
}

func (c *command) fgstart() error {
	served := false
	c.Ready = func() error {
		served = true
		return c.mountLocal()
	}
	err := daemon.Run(c.Options)
	if served {
		err = errors.Join(err, c.unmountLocal())
	}
	return err
}

func (c *command) stop() error {
	done, err := c.alone()
	if err != nil {
		return err
	}
	defer done()
	pid, _, err := c.running()
	if unmounting := c.unmountLocal(); errors.Is(err, errNotRunning) {
		log.Print("the daemon is not running")
		return unmounting
	} else if err != nil {
		return errors.Join(err, unmounting)
	} else {
		return errors.Join(terminate(pid), unmounting)
	}
}

// terminate asks a process to stop, and waits until it has.
func terminate(pid int) error {
	process, err := unix.PidfdOpen(pid, 0)
	if err == nil {
		defer unix.Close(process)
		err = unix.PidfdSendSignal(process, unix.SIGTERM, nil, 0)
	}
	if errors.Is(err, unix.ESRCH) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot stop the daemon, process %d: %w", pid, err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, 1000); n > 0 {
			return nil
		}
	}
	return fmt.Errorf("the daemon, process %d, has not stopped after a minute", pid)
}

func (c *command) status() error {
	pid, about, err := c.running()
	if err != nil {
		return err
	}
	fmt.Printf("running, as process %d\n", pid)
	fmt.Println("socket:", c.cfg.Socket())
	for _, key := range []string{"bus", "strict", "yolo", "sessions", "busy"} {
		fmt.Printf("%s: %s\n", key, about[key])
	}
	if about["listening"] != "" {
		fmt.Printf("tcp: %s\ntoken: %s\n", about["listening"], c.cfg.Token())
	}
	mounts := bridge.Mounts()
	for _, dir := range slices.Sorted(maps.Keys(mounts)) {
		if mounts[dir] == c.cfg.Socket() && alive(dir) {
			fmt.Println("mount:", dir)
		} else if mounts[dir] == c.cfg.Socket() {
			fmt.Printf("dead mount: %s; `olliesrv start` mounts it again\n", dir)
		}
	}
	return nil
}
