package tool

import (
	"cmp"
	"context"
)

type planArgs struct {
	Plan *string `json:"plan,omitempty" doc:"The whole new plan, as a Markdown checklist; leave out to read it"`
}

func plan() Tool {
	return define("plan", "Read or replace this session's plan, which the user sees and can edit.", func(_ context.Context, h Host, a planArgs) (string, error) {
		if a.Plan == nil {
			current, err := h.Plan()
			return cmp.Or(current, "there is no plan yet"), err
		}
		if err := h.SetPlan(*a.Plan); err != nil {
			return "", err
		}
		return "plan saved", nil
	}).prompting("Keep a plan for work of more than three steps, and tick items off as you go. It outlasts compaction.")
}
