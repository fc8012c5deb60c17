package profile

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"ollie/runtime/limit"
	"ollie/runtime/project"
	"ollie/runtime/text"
)

// Join puts blank lines between the parts that are not blank.
func Join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}

// Assemble returns the system prompt in its four sections: system, env, agent
// and tools. more is added to the agent's section.
func (p *Profile) Assemble(env, more, tools string) string {
	section := func(title, body string) string {
		if body == "" {
			return ""
		}
		return "# " + title + "\n" + body
	}
	return Join(p.base, section("Environment", env), section("Agent", Join(p.role, more)), section("Tools", tools))
}

// Environment describes where a session works.
func Environment(cwd string, proj project.Project, now time.Time) string {
	return fmt.Sprintf("Working directory: %s\nPlatform: %s/%s\nDate: %s\nGit: %s",
		cwd, runtime.GOOS, runtime.GOARCH, now.Format(time.DateOnly), proj.Status())
}

// Instructions gathers the AGENTS.md files from the project's root down to
// cwd. The daemon reads them outside the sandbox, so a symlink counts only if
// it leads to Markdown in the same project.
func Instructions(cwd string, proj project.Project) string {
	var parts []string
	for dir := cwd; ; dir = filepath.Dir(dir) {
		file := filepath.Join(dir, "AGENTS.md")
		if target, err := filepath.EvalSymlinks(file); err == nil && project.Within(target, proj.Root) && filepath.Ext(target) == ".md" {
			if content := text.Saved([]byte(project.ReadSmall(target))); content != "" {
				parts = append(parts, "## Project instructions, from "+file+"\n"+text.Clip(content, limit.Instructions))
			}
		}
		if dir == proj.Root || dir == "/" {
			break
		}
	}
	slices.Reverse(parts)
	return Join(parts...)
}
