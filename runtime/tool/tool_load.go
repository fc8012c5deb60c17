package tool

import (
	"context"
	"strings"
)

func toolLoad() Tool {
	return define("tool_load", "Add a further tool to those you can call.", func(_ context.Context, h Host, a nameArgs) (string, error) {
		t, err := h.Find(a.Name)
		if err == nil {
			err = h.Load(t.Name)
		}
		if err != nil {
			return "", err
		}
		return strings.TrimSpace("loaded " + t.Name + "\n" + t.Prompt), nil
	}).prompting("These can be loaded:")
}
