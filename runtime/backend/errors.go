package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// The types of Error. A turnError hook sees them as error_type.
const (
	TypeAuth      = "auth"
	TypeDown      = "unreachable"
	TypeImage     = "image"
	TypeNetwork   = "network"
	TypeOverflow  = "context_overflow"
	TypeRateLimit = "rate_limit"
	TypeRequest   = "request"
	TypeResponse  = "response"
	TypeServer    = "server"
	TypeTimeout   = "timeout"
)

// An Error is a failure of a model's server.
type Error struct {
	Type    string
	Status  int // the HTTP status, where there was one
	Message string

	retryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
}

// TypeOf returns the Type of the Error in err's chain, or "".
func TypeOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Type
	}
	return ""
}

// passing reports whether the same request may work a little later.
func (e *Error) passing() bool {
	switch e.Type {
	case TypeNetwork, TypeRateLimit, TypeServer, TypeTimeout:
		return e.retryAfter <= limit.RetryAfter
	}
	return false
}

var (
	overflow = regexp.MustCompile(`(?i)context[ _](length|window|size|limit)|(prompt|input) is too long|prompt too long|` +
		`maximum (prompt|model) length|input token count.*exceeds|exceeded model token limit|request_too_large|reduce the length`)
	overload = regexp.MustCompile(`(?i)overloaded|rate.?limit|server_error|api_error|unavailable|try again`)
	noCredit = regexp.MustCompile(`insufficient_quota`)
	refusal  = regexp.MustCompile(`(?i)support|deprecated|unrecognized|unknown|not permitted|not allowed`)
	markup   = regexp.MustCompile(`(?is)<(script|style).*?</(script|style)>|<[^>]*>`)
)

// serverError reads an error response. status is 0 for one inside a stream.
func serverError(status int, body string) *Error {
	e := &Error{Status: status, Message: cmp.Or(cause(body), http.StatusText(status))}
	if code := int(gjson.Get(body, "error.code").Int()); status == 0 && code >= 400 && code < 600 {
		status = code
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		e.Type = TypeAuth
	case noCredit.MatchString(body):
		e.Type = TypeRequest
	case status == http.StatusTooManyRequests:
		e.Type = TypeRateLimit
	case status == http.StatusRequestEntityTooLarge || overflow.MatchString(body):
		e.Type = TypeOverflow
	case status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented, status == 0 && overload.MatchString(body):
		e.Type = TypeServer
	default:
		e.Type = TypeRequest
	}
	return e
}

// cause finds the server's own words in a body of JSON, HTML or plain text.
func cause(body string) string {
	if !gjson.Valid(body) {
		return text.Excerpt(text.Clean(markup.ReplaceAllString(body, " ")), 500)
	}
	for _, path := range [...]string{"error.message", "0.error.message", "error", "message", "detail"} {
		if v := gjson.Get(body, path); v.Type == gjson.String && v.Str != "" {
			body = v.Str + " " + gjson.Get(body, "error.metadata.raw").String()
			break
		}
	}
	return text.Excerpt(text.Clean(body), 500)
}

func notAnAnswer(body string) *Error {
	return &Error{Type: TypeResponse, Message: "the server's response is not a model's answer: " + cmp.Or(cause(body), "it is empty")}
}

func networkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // without the URL, which may hold a password
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, syscall.ECONNREFUSED) {
		return &Error{Type: TypeDown, Message: err.Error()}
	}
	return &Error{Type: TypeNetwork, Message: err.Error()}
}

// Explain adds the backend's name and the likely fix to a server's failure.
func (c *Client) Explain(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	e.Message = c.redact(e.Message)
	fix := ""
	switch {
	case e.Type == TypeAuth && c.Name == c.Protocol:
		fix = fmt.Sprintf("; set OLLIE_%s_KEY in ~/.config/ollie/env", strings.ToUpper(c.Name))
	case e.Type == TypeAuth:
		fix = "; check its key in config.yaml"
	case e.Type == TypeDown && c.Protocol == config.Ollama:
		fix = "; start it with `ollama serve`, or set OLLIE_BACKEND to another backend"
	case e.Type == TypeDown || e.Type == TypeResponse:
		fix = "; check the server and the backend's URL"
	case e.Status == http.StatusNotFound:
		fix = "; check the model's name (/models lists them) and the backend's URL"
	case e.retryAfter > limit.RetryAfter:
		fix = fmt.Sprintf("; try again in %s", e.retryAfter.Round(time.Second))
	}
	return fault.Backend.Errorf("%s: %w%s", c.Name, e, fix)
}
