package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/project"
	"ollie/runtime/text"
)

// A Setting is one key of a session's config.
type Setting struct{ Key, Value string }

// A field is a key, and where its value lives in a Meta.
type field struct {
	key      string
	value    any
	idleOnly bool
}

func (meta *Meta) fields() []field {
	return []field{
		{"backend", &meta.Backend, true}, {"model", &meta.Model, true}, {"agent", &meta.Agent, true}, {"cwd", &meta.Cwd, true},
		{"maxTokens", &meta.MaxTokens, false}, {"temperature", &meta.Temperature, false},
		{"frequencyPenalty", &meta.FrequencyPenalty, false}, {"presencePenalty", &meta.PresencePenalty, false},
		{"reasoning", &meta.Reasoning, false}, {"maxCost", &meta.MaxCost, false}, {"notify", (*inverted)(&meta.Quiet), false},
	}
}

type inverted bool

func (f field) get() string {
	switch v := f.value.(type) {
	case *inverted:
		return strconv.FormatBool(!bool(*v))
	case **float64:
		if *v != nil {
			return strconv.FormatFloat(**v, 'f', -1, 64)
		}
	default:
		if value := reflect.ValueOf(v).Elem(); !value.IsZero() {
			return fmt.Sprint(value)
		}
	}
	return ""
}

func (f field) set(value string) (err error) {
	number, notNumber := strconv.ParseFloat(cmp.Or(value, "0"), 64)
	if notNumber != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		notNumber = errors.New("a number")
	}
	switch v := f.value.(type) {
	case *string:
		*v = value
	case *inverted:
		var on bool
		on, err = ParseSwitch(cmp.Or(value, "true"))
		*v = inverted(!on)
	case *int:
		if *v, err = strconv.Atoi(cmp.Or(value, "0")); err != nil {
			err = errors.New("a whole number")
		}
	case *float64:
		*v, err = number, notNumber
	case **float64:
		if *v, err = &number, notNumber; value == "" {
			*v = nil
		}
	}
	if err != nil {
		return fault.Invalid.Errorf("invalid %s %.100q: it must be %w", f.key, value, err)
	}
	return nil
}

// ParseSwitch reads true or false in the ways that people write them.
func ParseSwitch(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0":
		return false, nil
	}
	return false, errors.New("true or false")
}

func (meta *Meta) check() error {
	err := meta.Check()
	if meta.MaxCost < 0 || math.IsNaN(meta.MaxCost) || math.IsInf(meta.MaxCost, 0) {
		err = errors.New("maxCost must be a number of dollars, not below 0")
	}
	if !isPlain(meta.Model) || len(meta.Model) > 1024 {
		err = errors.New("a model's name must be one line")
	}
	if err != nil {
		return fault.Invalid.Errorf("invalid setting: %w", err)
	}
	return nil
}

// Settings returns the session's config. Its state and the keys after notify
// cannot be set.
func (s *Session) Settings() []Setting {
	meta := *s.Meta()
	settings := []Setting{{"state", string(s.State())}}
	for _, f := range meta.fields() {
		settings = append(settings, Setting{f.key, f.get()})
	}
	return append(settings,
		Setting{"strict", strconv.FormatBool(meta.Strict || s.m.Flags.Strict)},
		Setting{"sandbox", strconv.FormatBool(!meta.Yolo || !s.m.Flags.Yolo)})
}

// FormatSettings writes key=value lines.
func FormatSettings(settings []Setting) string {
	var lines strings.Builder
	for _, setting := range settings {
		lines.WriteString(setting.Key + "=" + setting.Value + "\n")
	}
	return lines.String()
}

// Set changes settings, all or none. An empty value is the default. Giving a
// key the value that it has is never an error, and state is ignored.
func (s *Session) Set(settings ...Setting) error { return s.set(settings, true) }

// CheckSet returns the error that Set would, and changes nothing.
func (s *Session) CheckSet(settings ...Setting) error { return s.set(settings, false) }

func (s *Session) set(settings []Setting, commit bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.Settings()
	settings = slices.DeleteFunc(slices.Clone(settings), func(setting Setting) bool {
		return setting.Key == "state" || slices.Contains(current, Setting{setting.Key, strings.TrimSpace(setting.Value)})
	})
	if len(settings) == 0 || s.gone != nil {
		return s.gone
	}
	cfg, err := s.m.Config.Load()
	if err != nil {
		return err
	}
	old, meta := s.Meta(), *s.Meta()
	var a *agent
	// A new agent brings its own settings, which the others in this call override.
	if i := slices.IndexFunc(settings, func(setting Setting) bool { return setting.Key == "agent" }); i >= 0 {
		meta.Agent = cmp.Or(strings.TrimSpace(settings[i].Value), "default")
		if settings = slices.Delete(settings, i, i+1); meta.Agent != old.Agent {
			if a, err = s.m.loadAgent(cfg, meta.Agent); err != nil {
				return err
			}
			meta.take(a)
			if err := s.m.admit(cfg, a, &meta); err != nil {
				return err
			}
		}
	}
	if err := s.assignAll(cfg, &meta, settings); err != nil {
		return err
	}
	for i, f := range meta.fields() {
		if f.idleOnly && f.get() != current[i+1].Value && s.turn != nil {
			return s.idle("change its " + f.key)
		}
	}
	if !commit || reflect.DeepEqual(&meta, old) {
		return nil
	}
	if err := s.saveMeta("config", func(saved *Meta) { *saved = meta }); err != nil {
		return err
	}
	if a != nil {
		s.adopt(cfg, a)
	} else if s.agent != nil && meta.Cwd != old.Cwd {
		s.agent.surroundings = nil
	}
	return nil
}

// take gives meta the settings of a new agent.
func (meta *Meta) take(a *agent) {
	if a.Backend != "" && a.Backend != meta.Backend {
		meta.Backend, meta.Model = a.Backend, ""
	}
	meta.Model, meta.Params, meta.MaxCost, meta.Tools = cmp.Or(a.Model, meta.Model), a.Params, cmp.Or(meta.MaxCost, a.MaxCost), nil
}

func (s *Session) assignAll(cfg *config.Config, meta *Meta, settings []Setting) (err error) {
	old, fields := s.Meta(), meta.fields()
	for _, setting := range settings {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == setting.Key })
		if i < 0 {
			var keys []string
			for _, f := range fields {
				keys = append(keys, f.key)
			}
			return fault.Invalid.Errorf("invalid key %.100q; the keys that can be set are %s", setting.Key, strings.Join(keys, ", "))
		}
		if err := fields[i].set(strings.TrimSpace(setting.Value)); err != nil {
			return err
		}
	}
	if meta.pair() != old.pair() {
		if s.agent != nil && meta.Agent == old.Agent {
			meta.Backend, meta.Model = cmp.Or(meta.Backend, s.agent.Backend), cmp.Or(meta.Model, s.agent.Model)
		}
		pair, err := cfg.Resolve(meta.pair())
		if err != nil {
			return err
		}
		meta.Backend, meta.Model = pair.Backend, pair.Model
	}
	if meta.Cwd != old.Cwd {
		if meta.Cwd != "" && !filepath.IsAbs(cfg.Tilde(meta.Cwd)) {
			meta.Cwd = filepath.Join(old.Cwd, meta.Cwd)
		}
		if meta.Cwd, err = s.m.workDir(meta, meta.Cwd); err != nil {
			return err
		}
		if meta.Cwd != old.Cwd {
			meta.Grants = nil // they were given for the old project
		}
	}
	return meta.check()
}

// workDir checks a working directory for a session, and returns it without
// symlinks, so that nobody can later point it elsewhere.
func (m *Manager) workDir(meta *Meta, cwd string) (string, error) {
	cwd = m.Config.Paths.Tilde(cwd)
	if !filepath.IsAbs(cwd) {
		return "", fault.Invalid.Errorf("invalid cwd %.200q: a session needs an absolute path to work in", cwd)
	}
	dir, err := filepath.EvalSymlinks(cwd)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.NotFound.Errorf("cwd %s not found; create it, or give another", text.Excerpt(cwd, 300))
	} else if err != nil {
		return "", fault.Invalid.Errorf("invalid cwd: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !isPlain(dir) {
		return "", fault.Invalid.Errorf("invalid cwd %q: it must be a directory, with no control character in its path", cwd)
	}
	if parent := m.sessionByKey(meta.Parent); parent != nil && dir != parent.Meta().Cwd {
		// From a directory above home, what is inside it was not all in the parent's reach.
		if outer := parent.Meta().Cwd; !project.Within(dir, outer) || project.Within(m.Config.Paths.Home, outer) {
			return "", fault.Denied.Errorf("permission denied: a child works in its parent's directory, %s", outer)
		}
	}
	return dir, nil
}
