// Command ollie-dbus is the daemon, on the session bus.
package main

import (
	"flag"
	"log"

	"ollie/cmd/internal/daemon"
	"ollie/runtime/tool"
)

func main() {
	tool.ServeSandbox()
	log.SetFlags(0)
	log.SetPrefix("ollie-dbus: ")

	var o daemon.Options
	o.AddFlags(flag.CommandLine)
	flag.BoolVar(&o.Activated, "activated", false, "take PATH and the toolchains from the login shell, as when the bus starts the daemon")
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	if err := daemon.Run(o); err != nil {
		log.Fatal(err)
	}
}
