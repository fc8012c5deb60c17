package tool

import "context"

type nameArgs struct {
	Name string `json:"name"`
}

func skill() Tool {
	return define("skill", "Load a skill's instructions.", func(_ context.Context, h Host, a nameArgs) (string, error) {
		return h.Skill(a.Name)
	}).reading().prompting("Load a skill before you start a task that its description fits. The skills:")
}
