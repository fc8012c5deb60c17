package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"ollie/fsapi/bridge"
	"ollie/fsapi/ninep"
)

// mountLocal only warns if nobody asked for the mount: a server may have no FUSE.
func (c *command) mountLocal() error {
	if c.mount == "none" {
		return nil
	}
	err := c.mountAt(c.cfg.Socket(), "", cmp.Or(c.mount, c.cfg.MountPoint()))
	if err != nil && c.mount == "" {
		log.Printf("the daemon runs, and ollie-9p reaches it, but its files are not mounted: %v", err)
		return nil
	}
	return err
}

func (c *command) mountRemote() error {
	token, err := ninep.ClientToken(c.token)
	if err != nil {
		return err
	}
	network, address := ninep.Address(c.args[0])
	if network == "unix" {
		address, err = filepath.Abs(address)
	}
	dir := cmp.Or(append(c.args[1:], c.mount, filepath.Join(c.cfg.Home, "mnt", strings.ReplaceAll(strings.Trim(c.args[0], "/."), "/", "_")))...)
	return cmp.Or(err, c.mountAt(address, token, dir))
}

// resolve gives dir as the table of mounts has it, even if it is a dead mount.
func (c *command) resolve(dir string) string {
	dir, _ = filepath.Abs(c.cfg.Tilde(dir))
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		return real
	}
	if parent, err := filepath.EvalSymlinks(filepath.Dir(dir)); err == nil {
		return filepath.Join(parent, filepath.Base(dir))
	}
	return dir
}

// alive reports whether a mount's bridge still answers.
func alive(dir string) bool { return syscall.Statfs(dir, new(syscall.Statfs_t)) == nil }

func (c *command) mountAt(address, token, dir string) error {
	dir = c.resolve(dir)
	if mounted := bridge.Mounts()[dir]; mounted != "" {
		if alive := alive(dir); alive && mounted == address {
			return nil
		} else if alive {
			return fmt.Errorf("%s already shows %s; run `olliesrv unmount` on it, or choose another directory", dir, mounted)
		}
		if err := bridge.Unmount(dir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and a mount would hide its files; choose another directory with -mount", dir)
	}
	return c.background([]string{"OLLIE_TOKEN=" + token}, "bridge", address, dir)
}

// bridge has a process of its own: one that served its own mount could deadlock on it.
func (c *command) bridge() error {
	return reporting(func(ready func()) error {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		server, err := bridge.Mount(c.args[0], os.Getenv("OLLIE_TOKEN"), c.args[1])
		if err != nil {
			return err
		}
		ready()
		unmounted := make(chan struct{})
		go func() {
			server.Wait()
			close(unmounted)
		}()
		select {
		case <-unmounted:
			return nil
		case <-signals:
			return bridge.Unmount(c.args[1])
		}
	})
}

func (c *command) unmountLocal() (err error) {
	for dir, address := range bridge.Mounts() {
		if address == c.cfg.Socket() {
			err = errors.Join(err, bridge.Unmount(dir))
		}
	}
	return err
}

func (c *command) unmount() error {
	dir := c.resolve(c.args[0])
	if bridge.Mounts()[dir] == "" {
		return fmt.Errorf("%s is not a mount of ollie's", dir)
	}
	return bridge.Unmount(dir)
}
