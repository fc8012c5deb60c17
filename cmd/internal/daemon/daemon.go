// Package daemon starts the daemon: the store, the sessions and the front ends.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"ollie/dbusapi"
	"ollie/notify"
	"ollie/persist"
	"ollie/runtime"
	"ollie/runtime/config"
)

// Options say how to run.
type Options struct {
	runtime.Flags
	Activated bool // no shell started the daemon
}

// Run serves until a signal asks it to stop, or the bus goes away.
func Run(o Options) error {
	err := run(o)
	if errors.Is(err, dbusapi.ErrRunning) || errors.Is(err, persist.ErrLocked) {
		return fmt.Errorf("%w; use that one (try `ollie ls`), or stop it first", err)
	}
	return err
}

func run(o Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// The log may go to a terminal or a pipe that closes before the daemon does.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	bus, err := dbusapi.Connect()
	if err != nil {
		return err
	}
	defer bus.Close()

	source := config.NewSource(config.UserPaths(), os.Environ())
	if o.Activated {
		source.AdoptShell(ctx)
	}
	if _, err := source.Load(); err != nil {
		// Exiting would tell an activating client nothing. Each call that
		// needs the config gives this error, until the file is mended.
		log.Print(err)
	}
	store, err := persist.Open(source.Paths.Sessions())
	if err != nil {
		return err
	}
	defer store.Close()
	m, err := runtime.NewManager(source, store, o.Flags)
	if err != nil {
		return err
	}
	defer m.Close()

	bus.Warn = notify.Start(bus.Conn, m, bus.Show).Warn
	if err := bus.Serve(m); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-bus.Context().Done():
		log.Print("the session bus has gone; stopping")
	}
	return nil
}
