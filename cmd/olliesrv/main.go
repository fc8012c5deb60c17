// Command olliesrv starts and stops the daemon, and mounts its files.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"ollie/cmd/internal/daemon"
	"ollie/runtime/config"
	"ollie/runtime/tool"
)

const usage = `usage: olliesrv COMMAND [FLAGS]

  start               start the daemon if need be, and mount its files
  fgstart             the same, in the foreground
  stop                unmount the files, and stop the daemon
  status              say whether it runs; exits with 3 if not
  mount ADDR [DIR]    mount another daemon's files, on ~/mnt/ADDR by default
  unmount DIR

flags:
`

// A command is what the command line asks for.
type command struct {
	daemon.Options
	cfg   *config.Config
	mount string
	token string
	args  []string
}

var errNotRunning = errors.New("not running")

func main() {
	tool.ServeSandbox()
	log.SetFlags(0)
	log.SetPrefix("olliesrv: ")

	c := &command{Options: daemon.Options{ForFiles: true}}
	c.AddFlags(flag.CommandLine)
	flag.StringVar(&c.mount, "mount", "", "the `directory` to mount on, or none (default $OLLIE, or ~/mnt/ollie)")
	flag.StringVar(&c.token, "token", "", "for mount: the `file` that holds the server's token (default: the token in $OLLIE_TOKEN)")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	for flag.Parse(); flag.NArg() > 0; _ = flag.CommandLine.Parse(flag.Args()[1:]) { // flags may come anywhere
		c.args = append(c.args, flag.Arg(0))
	}
	c.cfg, _ = config.NewSource(config.UserPaths(), os.Environ()).Load() // the daemon reports a broken one

	run, ok := c.find()
	if !ok {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(); errors.Is(err, errNotRunning) {
		fmt.Println(err)
		os.Exit(3)
	} else if err != nil {
		log.Fatal(err)
	}
}

func (c *command) find() (run func() error, ok bool) {
	if len(c.args) == 0 {
		return nil, false
	}
	found, ok := map[string]struct {
		run         func() error
		least, most int
	}{
		"start": {c.start, 0, 0}, "fgstart": {c.fgstart, 0, 0}, "stop": {c.stop, 0, 0}, "status": {c.status, 0, 0},
		"mount": {c.mountRemote, 1, 2}, "unmount": {c.unmount, 1, 1},
		// What background runs:
		"serve": {c.serve, 0, 0}, "bridge": {c.bridge, 2, 2},
	}[c.args[0]]
	c.args = c.args[1:]
	return found.run, ok && len(c.args) >= found.least && len(c.args) <= found.most
}
