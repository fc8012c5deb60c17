package profile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"ollie/runtime/config"
	"ollie/runtime/text"
)

// A Skill is a directory with a SKILL.md: instructions that an agent loads
// when a task calls for them.
type Skill struct {
	Name        string // the directory's name
	Description string
	Dir         string
	Body        string
}

// Skills reads the user's skills, in order of name. Each that cannot be read
// is left out, with a message that says why.
func Skills(cfg *config.Config) (skills []Skill, problems []string) {
	for _, root := range cfg.SkillDirs() {
		entries, _ := os.ReadDir(root)
		for _, e := range entries {
			if slices.ContainsFunc(skills, func(s Skill) bool { return s.Name == e.Name() }) {
				continue
			}
			s := Skill{Name: e.Name(), Dir: filepath.Join(root, e.Name())}
			file := filepath.Join(s.Dir, "SKILL.md")
			data, err := os.ReadFile(file)
			if err == nil {
				err = s.parse(text.Saved(data))
			}
			if err == nil {
				skills = append(skills, s)
			} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				problems = append(problems, fmt.Sprintf("%s: %v", file, err))
			}
		}
	}
	slices.SortFunc(skills, func(a, b Skill) int { return cmp.Compare(a.Name, b.Name) })
	return skills, problems
}

var bareDescription = regexp.MustCompile(`(?m)^description: +([^"'>| ].*: .*)$`)

func (s *Skill) parse(content string) error {
	var front struct {
		Description string `yaml:"description"`
	}
	s.Body = strings.TrimSpace(content)
	if strings.HasPrefix(s.Body, "---") {
		header, body, closed := strings.Cut(content, "\n---")
		if strings.TrimSpace(header) == "" { // blank lines came before the opening
			header, body, closed = strings.Cut(s.Body, "\n---")
		}
		if !closed {
			return errors.New("the front matter has no closing ---")
		}
		// Many skills have a bare colon in their description, which YAML forbids.
		if _, err := config.Decode(bareDescription.ReplaceAllString(header, "description: >-\n $1"), &front); err != nil {
			return err
		}
		s.Body = strings.TrimSpace(body)
	}
	s.Description = text.Excerpt(cmp.Or(front.Description, s.Body), 1024)
	return nil
}
