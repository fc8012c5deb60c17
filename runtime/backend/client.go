package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// AssumedWindow is the context size of a model that nobody reports one for.
// If it is too large, the first overflow compacts the history.
const AssumedWindow = 128_000

// Listed reports whether a model is in a backend's list, where Ollama adds the default tag.
func Listed(models []string, model string) bool {
	return slices.Contains(models, model) || slices.Contains(models, model+":latest")
}

// A Pool holds a Client for each backend in use.
type Pool struct {
	http *http.Client

	mu      sync.Mutex
	clients map[string]*Client
}

// NewPool returns an empty Pool.
func NewPool() *Pool {
	return &Pool{http: newHTTPClient(), clients: map[string]*Client{}}
}

// Client returns the client for a backend that cfg defines.
func (p *Pool) Client(cfg *config.Config, name string) *Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	set := settings{cfg.Backends[name], cfg.StallTimeout, cfg.RetryDelay}
	if c := p.clients[name]; c != nil && reflect.DeepEqual(c.settings, set) {
		return c
	}
	c := &Client{Name: name, settings: set, http: p.http}
	c.key.Store(&set.Key)
	switch c.Protocol {
	case config.Ollama:
		c.protocol = ollama{c}
	case config.Anthropic:
		c.protocol = anthropic{c}
	default:
		c.protocol = openAI{c}
	}
	p.clients[name] = c
	return c
}

// Redact hides the backends' keys in s.
func (p *Pool) Redact(cfg *config.Config, s string) string {
	for name := range cfg.Backends {
		s = p.Client(cfg, name).redact(s)
	}
	return s
}

// Close closes the idle connections.
func (p *Pool) Close() { p.http.CloseIdleConnections() }

// Models lists the backend's models in order.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	names, err := c.protocol.models(ctx)
	slices.Sort(names)
	return slices.Compact(names), c.Explain(err)
}

// DefaultModel picks a model for a user who named none.
func (c *Client) DefaultModel(ctx context.Context) (string, error) {
	names, err := c.protocol.models(ctx)
	if err != nil {
		return "", c.Explain(err)
	}
	if len(names) == 0 {
		return "", fault.Backend.Errorf("%s has no models; install one and set OLLIE_MODEL, or run `ollie doctor`", c.Name)
	}
	return names[0], nil
}

// Info returns what the config and the server say of a model.
func (c *Client) Info(ctx context.Context, model string) Info {
	if info, ok := c.infos.Load(model); ok {
		return info.(Info)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	info, err := c.protocol.info(ctx, model)
	info.Window = cmp.Or(c.settings.Models[model].Context, info.Window, AssumedWindow)
	// A server with no such endpoint will not grow one. Any other failure may pass.
	if e, ok := errors.AsType[*Error](err); err == nil || ok && e.Type == TypeRequest && c.Protocol != config.Ollama {
		c.infos.Store(model, info)
	}
	return info
}

// Chat asks for the model's next message, and shows it to sink, which may be
// nil, as it comes. With an error, the Reply holds the text that the last try
// got, and the usage of all tries.
func (c *Client) Chat(ctx context.Context, req Request, sink Sink) (Reply, error) {
	var spent Usage
	for try := 0; ; {
		r := &receiver{sink: sink}
		err := c.protocol.chat(ctx, &req, r)
		reply, err := r.finish(&req, err)
		req.blameImages(err)
		if reply.Usage.Requests > 0 {
			c.price(req.Model, r, &reply.Usage)
			spent.Add(reply.Usage)
		}
		reply.Usage = spent
		if ctx.Err() != nil && err != nil {
			return reply, context.Cause(ctx)
		}
		e, ok := errors.AsType[*Error](err)
		if ok && c.learn(req.Model, e) {
			continue
		}
		if !ok || !e.passing() || req.NoRetry || try == limit.Retries {
			return reply, c.Explain(err)
		}
		wait := max(e.retryAfter, c.retryDelay<<try+rand.N(c.retryDelay/2+1))
		try++
		if sink != nil {
			notice := fmt.Sprintf("retrying in %s (%d of %d): %v", wait.Round(100*time.Millisecond), try, limit.Retries, c.Explain(err))
			if err := sink.Retry(notice); err != nil {
				return Reply{Usage: spent}, err
			}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Reply{Usage: spent}, context.Cause(ctx)
		}
	}
}

// price sets u's cost from the server's own figure, else from the config.
func (c *Client) price(model string, r *receiver, u *Usage) {
	m := c.settings.Models[model]
	switch {
	case r.priced:
	case m.Input != nil:
		read, write := *cmp.Or(m.CacheRead, m.Input), *cmp.Or(m.CacheWrite, m.Input)
		fresh := u.Input - u.Cached - r.cacheWrites
		u.Cost = (float64(fresh)**m.Input + float64(u.Cached)*read + float64(r.cacheWrites)*write + float64(u.Output)*m.Output) / 1e6
	default:
		u.Unpriced = c.Protocol != config.Ollama || !c.Local()
	}
}

// A quirk is a part of a request that one model refuses.
type quirk struct{ model, name string }

// quirks are found by name in the server's refusal.
var quirks = [...]string{
	"v1/responses", "max_completion_tokens", "temperature", "frequency_penalty", "presence_penalty", "stream_options", "'stop'",
	"ncrypted", // reasoning, in either case
}

// learn notes what a refusal says the model does not take, and reports whether
// the same request is now worth sending again.
func (c *Client) learn(model string, e *Error) bool {
	if e.Type != TypeRequest || !refusal.MatchString(e.Message) {
		return false
	}
	for _, name := range quirks {
		if strings.Contains(e.Message, name) {
			if _, known := c.quirks.LoadOrStore(quirk{model, name}, true); !known {
				return true
			}
		}
	}
	return false
}

func (c *Client) has(model, name string) bool {
	_, ok := c.quirks.Load(quirk{model, name})
	return ok
}

// sampling returns the sampling fields to send, by their usual wire names.
func (c *Client) sampling(req *Request) map[string]any {
	fields := map[string]any{}
	for name, v := range map[string]*float64{
		"temperature": req.Temperature, "frequency_penalty": req.FrequencyPenalty, "presence_penalty": req.PresencePenalty,
	} {
		if v != nil && !c.has(req.Model, name) {
			fields[name] = *v
		}
	}
	return fields
}
