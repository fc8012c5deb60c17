package dbusapi

import "ollie/runtime/complete"

func (m manager) Complete(c *call, cwd, file, prefix, suffix, context string) (string, error) {
	return m.server.complete(c, complete.Request{Cwd: cwd, File: file, Prefix: prefix, Suffix: suffix, Context: context})
}

func (x sessions) Complete(c *call, cwd, file, prefix, suffix string, opts options) (string, error) {
	req := complete.Request{Cwd: cwd, File: file, Prefix: prefix, Suffix: suffix}
	if err := opts.store(map[string]any{"context": &req.Context, "backend": &req.Backend, "model": &req.Model}); err != nil {
		return "", err
	}
	return x.server.complete(c, req)
}

// complete yields only once the request has its place, so that of two that one
// connection sent, the later cancels the earlier.
func (s *Server) complete(c *call, req complete.Request) (string, error) {
	wait := s.m.StartComplete(c.ctx, req)
	c.slow()
	return wait()
}
