package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"ollie/fsapi"
	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/config"
)

// Settings returns the flags that a daemon with these options would have, with
// those of the config, as its file daemon gives them.
func (o Options) Settings(cfg *config.Config) []runtime.Setting {
	return []runtime.Setting{
		{Key: "strict", Value: strconv.FormatBool(o.Strict || cfg.Strict)},
		{Key: "yolo", Value: strconv.FormatBool(o.Yolo)},
		{Key: "tcp", Value: o.tcp(cfg)},
	}
}

func (o Options) tcp(cfg *config.Config) (address string) {
	if address = cmp.Or(o.TCP, cfg.TCP); address != "" {
		_, address = ninep.Address(address)
	}
	return address
}

// serveFiles serves the tree until stop is called. A daemon that is there for
// the bus goes on without a listener that it cannot have.
func serveFiles(m *runtime.Manager, o Options, onBus bool) (stop func(), err error) {
	cfg, _ := m.Config.Load() // already logged
	about := append(o.Settings(cfg), runtime.Setting{Key: "pid", Value: strconv.Itoa(os.Getpid())}, runtime.Setting{Key: "bus", Value: strconv.FormatBool(onBus)})

	var remote net.Listener
	var token string
	local, err := ninep.Listen(cfg.Socket())
	if address := o.tcp(cfg); address != "" && err == nil {
		if token, err = loadToken(cfg.Token()); err == nil {
			remote, err = net.Listen("tcp", address)
		}
		if err == nil {
			about = append(about, runtime.Setting{Key: "listening", Value: remote.Addr().String()})
		}
	}
	server := &ninep.Server{Root: fsapi.New(m, about...), Owner: cmp.Or(cfg.Env["USER"], "none")}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	if local != nil {
		serving.Go(func() { server.Serve(ctx, local, ninep.SameUser) })
	}
	if remote != nil {
		serving.Go(func() { server.Serve(ctx, remote, ninep.Token(token)) })
	}
	if err != nil {
		if err = fmt.Errorf("cannot serve the files: %w", err); !o.ForFiles {
			log.Print(err)
			err = nil
		}
	}
	return func() { cancel(); serving.Wait() }, err
}

// loadToken reads the token, and makes one the first time.
func loadToken(file string) (string, error) {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		token := rand.Text()
		return token, cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), renameio.WriteFile(file, []byte(token+"\n"), 0o600))
	}
	data, unreadable := os.ReadFile(file)
	switch token := strings.TrimSpace(string(data)); {
	case cmp.Or(err, unreadable) != nil:
		return "", cmp.Or(err, unreadable)
	case info.Mode()&0o077 != 0:
		return "", fmt.Errorf("others can read the token in %s; remove the file to get a new one", file)
	case len(token) < 16:
		return "", fmt.Errorf("the token in %s has under 16 characters; remove the file to get a new one", file)
	default:
		return token, nil
	}
}
