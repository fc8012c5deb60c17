// Package daemon starts the daemon: the store, the sessions and the front ends.
package daemon

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"ollie/dbusapi"
	"ollie/dbusapi/client"
	"ollie/dbusapi/portal"
	"ollie/notify"
	"ollie/persist"
	"ollie/runtime"
	"ollie/runtime/config"
)

// Options say how to run.
type Options struct {
	runtime.Flags
	TCP       string       // an address to serve the files on too
	Activated bool         // no shell started the daemon
	ForFiles  bool         // it can do without the bus, and not without the files
	Ready     func() error // called once everything is served
}

// AddFlags adds the flags that every way of starting the daemon takes.
func (o *Options) AddFlags(flags *flag.FlagSet) {
	flags.BoolVar(&o.Strict, "strict", false, "refuse shell and inline code; only tool scripts run")
	flags.BoolVar(&o.Yolo, "yolo", false, "run new sessions' tools without the sandbox")
	flags.StringVar(&o.TCP, "tcp", "", "also serve the files on this `address`, to those who have the token; :564 is the loopback")
}

// Run serves until a signal asks it to stop, or the bus goes away.
func Run(o Options) error {
	err := run(o)
	if errors.Is(err, dbusapi.ErrRunning) || errors.Is(err, persist.ErrLocked) {
		if o.ForFiles {
			return fmt.Errorf("%w; if `olliesrv status` does not find it, it has another NAMESPACE or DISPLAY", err)
		}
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
	if err == nil {
		defer bus.Close()
	} else if !o.ForFiles || !errors.Is(err, client.ErrNoBus) {
		return err
	}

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
	if bus != nil {
		m.Desktop = portal.Desktop{}
	}
	// The files go last, so that those who wait on a turn hear how it ended.
	stopFiles, err := serveFiles(m, o, bus != nil)
	defer stopFiles()
	defer m.Close()
	if err != nil {
		return err
	}

	var busGone <-chan struct{}
	if bus != nil {
		bus.Notifier = notify.Start(bus.Conn, m, bus.Show)
		if err := bus.Serve(m); err != nil {
			return err
		}
		busGone = bus.Context().Done()
	}
	if o.Ready != nil {
		if err := o.Ready(); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
	case <-busGone:
		log.Print("the session bus has gone; stopping")
	}
	return nil
}
