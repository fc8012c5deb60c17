// Package portal reaches the desktop through xdg-desktop-portal.
package portal

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/runtime/picture"
)

const (
	name    = "org.freedesktop.portal.Desktop"
	path    = "/org/freedesktop/portal/desktop"
	request = "org.freedesktop.portal.Request"
)

type options = map[string]dbus.Variant

// Desktop implements runtime.Desktop.
type Desktop struct{}

// Screenshot takes a screenshot, and deletes the file that the portal made of it.
func (Desktop) Screenshot(ctx context.Context) ([]byte, error) {
	results, err := ask(ctx, "Screenshot.Screenshot")
	if err != nil {
		return nil, err
	}
	uri, _ := results["uri"].Value().(string)
	file, err := url.Parse(uri)
	if err != nil || file.Scheme != "file" {
		return nil, fmt.Errorf("the desktop gave %q in place of a screenshot's file", uri)
	}
	defer os.Remove(file.Path)
	return picture.ReadFile(file.Path)
}

// OpenURL opens a link in the user's program for it.
func (Desktop) OpenURL(ctx context.Context, link string) error {
	_, err := ask(ctx, "OpenURI.OpenURI", link)
	return err
}

// OpenFile opens a file in the user's program for it.
func (Desktop) OpenFile(ctx context.Context, f *os.File) error {
	_, err := ask(ctx, "OpenURI.OpenFile", dbus.UnixFD(f.Fd()))
	return err
}

// ask makes a request and waits for its response. It has a connection of its
// own, since the portal closes the dialogs of a caller that leaves.
func ask(ctx context.Context, method string, args ...any) (results options, err error) {
	conn, err := client.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	signals := make(chan *dbus.Signal, 16)
	conn.Signal(signals)
	var handle dbus.ObjectPath
	var owner string
	err = errors.Join(
		conn.AddMatchSignalContext(ctx, dbus.WithMatchInterface(request), dbus.WithMatchMember("Response")),
		conn.AddMatchSignalContext(ctx, dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, name)),
	)
	if err == nil {
		args = append(append([]any{""}, args...), options{}) // no parent window, and no options
		err = conn.Object(name, path).CallWithContext(ctx, "org.freedesktop.portal."+method, 0, args...).Store(&handle)
	}
	if err == nil {
		err = conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetNameOwner", 0, name).Store(&owner)
	}
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("the desktop's portal failed: %w; it takes xdg-desktop-portal, and a backend for this desktop", err)
	}
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case signal, open := <-signals:
			var code uint32
			switch {
			case !open, signal.Sender == "org.freedesktop.DBus" && len(signal.Body) == 3 && signal.Body[1] == owner:
				return nil, errors.New("the desktop's portal went away")
			case signal.Sender != owner || signal.Path != handle || dbus.Store(signal.Body, &code, &results) != nil:
			case code == 0:
				return results, nil
			case code == 1:
				return nil, errors.New("the user cancelled it in the desktop's own dialog")
			default:
				return nil, errors.New("the desktop refused it, or has no program for it")
			}
		}
	}
}
