// Command ollie-9p reads and writes the daemon's files, with no mount.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"ollie/dbusapi/client"
	"ollie/fsapi/ninep"
	"ollie/runtime/config"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

const usage = `usage: ollie-9p [FLAGS] COMMAND

  read PATH...    print files
  write PATH      write standard input to a file, and make it if need be
  rdwr PATH       write, and then print the reply: for new, ask and complete
  ls [PATH...]    list directories
  rm PATH...      remove files, or kill sessions
  mv PATH NEW     rename, within one directory

flags:
`

func main() {
	log.SetFlags(0)
	log.SetPrefix("ollie-9p: ")
	address := flag.String("a", "", "the server's `address`: a socket's path, or HOST:PORT (default $NAMESPACE/ollie)")
	token := flag.String("token", "", "the `file` that holds a TCP server's token (default: the token in $OLLIE_TOKEN)")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	command, paths, ok := parse(flag.Args())
	if !ok {
		flag.Usage()
		os.Exit(2)
	}
	ctx := context.Background()
	c, err := dial(ctx, *address, *token)
	if err != nil {
		log.Fatal(text.Printable(err.Error()))
	}
	status := 0
	for _, path := range paths {
		if err := command(ctx, c.Root, path); err != nil {
			log.Print(text.Printable(path + ": " + err.Error()))
			status = 1
		}
	}
	os.Exit(status)
}

// A command acts on one path.
type command func(ctx context.Context, root ninep.Fid, path string) error

func parse(args []string) (c command, paths []string, ok bool) {
	if len(args) == 0 {
		return nil, nil, false
	}
	switch paths = args[1:]; args[0] {
	case "read":
		return read, paths, len(paths) > 0
	case "write":
		return write, paths, len(paths) == 1
	case "rdwr":
		return exchange, paths, len(paths) == 1
	case "rm":
		return remove, paths, len(paths) > 0
	case "ls":
		if len(paths) == 0 {
			paths = []string{"/"}
		}
		return list, paths, true
	case "mv":
		if len(paths) == 2 {
			return moveTo(paths[1]), paths[:1], true
		}
	}
	return nil, nil, false
}

// dial has the session bus start the daemon, if that is the one asked for and it is not running.
func dial(ctx context.Context, address, tokenFile string) (*ninep.Client, error) {
	token, err := ninep.ClientToken(tokenFile)
	if err != nil {
		return nil, err
	}
	if address != "" {
		return ninep.Dial(ctx, address, token)
	}
	cfg, _ := config.NewSource(config.UserPaths(), os.Environ()).Load() // a broken one still has its paths
	c, err := ninep.Dial(ctx, cfg.Socket(), "")
	if !errors.Is(err, ninep.ErrUnreachable) {
		return c, err
	}
	if bus, noBus := client.Dial(); noBus == nil {
		ctx, cancel := context.WithTimeout(ctx, limit.Attach)
		defer cancel()
		if bus.Sessions(ctx, "ListWorkflows").Err == nil {
			c, err = ninep.Dial(ctx, cfg.Socket(), "")
			return c, advise(err, "it is on the bus, so it has another NAMESPACE or DISPLAY, or could not make its socket")
		}
	}
	return nil, advise(err, "run `olliesrv start`")
}

func advise(err error, advice string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; %s", err, advice)
}
