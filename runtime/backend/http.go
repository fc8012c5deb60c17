package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// A Client speaks to one backend. It is safe for concurrent use.
type Client struct {
	Name string
	settings
	http     *http.Client
	protocol protocol

	key    atomic.Pointer[string]
	asking sync.Mutex // held while key_command runs, so that a person is asked once
	infos  sync.Map   // model → Info
	quirks sync.Map   // quirk → true
}

type settings struct {
	config.Backend
	stall, retryDelay time.Duration
}

func newHTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	transport.IdleConnTimeout = limit.Idle
	transport.ReadBufferSize = 16 << 10
	return &http.Client{
		Transport: transport,
		// Following a redirect could take the key to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// apiKey returns the key, running key_command the first time.
func (c *Client) apiKey(ctx context.Context) (string, error) {
	if key := *c.key.Load(); key != "" || c.KeyCommand == "" {
		return key, nil
	}
	done := make(chan error, 1)
	go func() { done <- c.runKeyCommand(context.WithoutCancel(ctx)) }()
	select {
	case err := <-done:
		return *c.key.Load(), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *Client) runKeyCommand(ctx context.Context) error {
	c.asking.Lock()
	defer c.asking.Unlock()
	if *c.key.Load() != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit.KeyCommand)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", c.KeyCommand)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	first, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	if first = strings.TrimSpace(first); err == nil && first == "" {
		err = errors.New("it printed nothing")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w %s", err, text.Excerpt(text.Clean(string(exit.Stderr)), 300))
	}
	if err != nil {
		return fault.Config.Errorf("the key_command of backend %s failed: %w; try it in a shell", c.Name, err)
	}
	c.key.Store(&first)
	return nil
}

func (c *Client) redact(s string) string {
	// Local servers take placeholders such as "none", which are also words.
	if key := *c.key.Load(); len(key) >= 8 {
		return strings.ReplaceAll(s, key, "[key]")
	}
	return s
}

// Send makes one request to a path under the backend's URL: a POST of body as
// JSON, or a GET if body is nil. The caller closes the result.
func (c *Client) Send(ctx context.Context, path string, body any) (io.ReadCloser, error) {
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
		method = http.MethodPost
	}
	base, err := url.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	target := base.JoinPath(path)
	if path, query, ok := strings.Cut(path, "?"); ok {
		target = base.JoinPath(path)
		target.RawQuery = query
	}
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return c.do(req)
}

// Fetch is Send for a response that is one JSON value.
func (c *Client) Fetch(ctx context.Context, path string, body any) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	stream, err := c.Send(ctx, path, body)
	if err != nil {
		return gjson.Result{}, err
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, limit.Reply))
	if err != nil {
		return gjson.Result{}, err
	}
	if !gjson.ValidBytes(data) {
		return gjson.Result{}, notAnAnswer(string(data))
	}
	return gjson.ParseBytes(data), nil
}

// do signs and sends req. Any status but 200 is an *Error.
func (c *Client) do(req *http.Request) (io.ReadCloser, error) {
	key, err := c.apiKey(req.Context())
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "ollie")
	if c.Protocol == config.Anthropic {
		req.Header.Set("Anthropic-Version", "2023-06-01")
		req.Header.Set("X-Api-Key", key)
	} else if key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}

	ctx, cancel := context.WithCancelCause(req.Context())
	b := &body{ctx: ctx, cancel: cancel, stall: c.stall}
	b.watchdog = time.AfterFunc(c.stall, func() {
		cancel(&Error{Type: TypeTimeout, Message: fmt.Sprintf("the server was silent for %s", c.stall)})
	})
	resp, err := c.http.Do(req.WithContext(ctx))
	if err != nil {
		defer b.stop()
		return nil, networkError(ctx, err)
	}
	b.source = resp.Body
	if resp.StatusCode == http.StatusOK {
		return b, nil
	}
	defer b.Close()
	data, _ := io.ReadAll(io.LimitReader(b, 64<<10))
	e := serverError(resp.StatusCode, c.redact(string(data)))
	if to := resp.Header.Get("Location"); to != "" {
		e.Message = "it redirects to " + text.Excerpt(to, 200) + "; set that as the backend's URL if you trust it"
	}
	if e.Type == TypeAuth && c.Key == "" {
		c.key.Store(new("")) // key_command may have a newer one
	}
	if seconds, err := strconv.ParseFloat(resp.Header.Get("Retry-After"), 64); err == nil {
		e.retryAfter = time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if at, err := http.ParseTime(resp.Header.Get("Retry-After")); err == nil {
		e.retryAfter = time.Until(at)
	}
	return nil, e
}

// A body is a response that ends when the server stalls.
type body struct {
	source   io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	stall    time.Duration
	reads    int
	drained  bool
}

// A server that sends each token in its own packet would cost a wake-up and a
// system call for each. Once a reply has proved long, a pause after a short
// read lets them pile up instead.
const (
	eagerReads = 32
	shortRead  = 2 << 10
	readPause  = 2 * time.Millisecond
)

func (b *body) Read(p []byte) (int, error) {
	if b.reads++; b.reads > eagerReads && b.drained {
		time.Sleep(readPause)
	}
	n, err := b.source.Read(p)
	b.drained = n < min(shortRead, len(p))
	b.watchdog.Reset(b.stall)
	if err != nil && !errors.Is(err, io.EOF) {
		err = networkError(b.ctx, err)
	}
	return n, err
}

// Close reads the last few bytes, if they come at once, so that the connection
// can be used again.
func (b *body) Close() error {
	b.watchdog.Reset(5 * time.Millisecond)
	_, _ = io.CopyN(io.Discard, b.source, 512)
	defer b.stop()
	return b.source.Close()
}

func (b *body) stop() {
	b.watchdog.Stop()
	b.cancel(nil)
}
