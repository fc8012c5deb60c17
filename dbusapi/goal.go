package dbusapi

import "ollie/runtime"

func (sessions) Pursue(c *call, s *runtime.Session, goal string, opts options) (status, answer, failure string, err error) {
	return await(c, opts, func(notify bool) (<-chan runtime.Outcome, error) { return s.Pursue(goal, notify) })
}

func (x sessions) ListWorkflows() ([]string, error) { return x.server.m.Workflows(), nil }
