package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/adrg/xdg"
)

// Paths are the places that ollie uses.
type Paths struct {
	Home    string
	Config  string // $XDG_CONFIG_HOME/ollie
	Data    string // $XDG_DATA_HOME/ollie
	Cache   string // $XDG_CACHE_HOME/ollie
	State   string // $XDG_STATE_HOME/ollie
	Runtime string // $XDG_RUNTIME_DIR
}

// UserPaths returns the paths for the user who runs this process.
func UserPaths() Paths {
	return Paths{
		Home:    xdg.Home,
		Config:  filepath.Join(xdg.ConfigHome, "ollie"),
		Data:    filepath.Join(xdg.DataHome, "ollie"),
		Cache:   filepath.Join(xdg.CacheHome, "ollie"),
		State:   filepath.Join(xdg.StateHome, "ollie"),
		Runtime: xdg.RuntimeDir,
	}
}

// Sessions is the directory of the session store.
func (p Paths) Sessions() string { return filepath.Join(p.Data, "active-sessions") }

// Memory is the directory of the agents' notes.
func (p Paths) Memory() string { return filepath.Join(p.Data, "memory") }

// Tools is the directory of the user's tool scripts.
func (p Paths) Tools() string { return filepath.Join(p.Config, "tools") }

// Tilde expands a leading ~ in path.
func (p Paths) Tilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return p.Home + path[1:]
	}
	return path
}

// Expand expands a leading ~ and variables in a path that the user wrote.
// The XDG directories expand even when they are unset.
func (c *Config) Expand(path string) string {
	return os.Expand(c.Tilde(path), func(name string) string {
		switch name {
		case "HOME":
			return c.Home
		case "XDG_CONFIG_HOME":
			return filepath.Dir(c.Paths.Config)
		case "XDG_DATA_HOME":
			return filepath.Dir(c.Data)
		case "XDG_CACHE_HOME":
			return filepath.Dir(c.Cache)
		}
		return c.PublicEnv()[name]
	})
}

func (c *Config) pathFrom(variable, fallback string) string {
	return cmp.Or(c.Tilde(c.Env[variable]), fallback)
}

// Transcripts is where a session's chat is saved when it is killed.
func (c *Config) Transcripts() string {
	return c.pathFrom("OLLIE_TRANSCRIPT_PATH", filepath.Join(c.Paths.Config, "transcript"))
}

// SkillDirs are the directories that hold skills. An earlier one wins a name.
func (c *Config) SkillDirs() []string {
	dirs := filepath.SplitList(c.pathFrom("OLLIE_SKILLS_PATH", filepath.Join(c.Paths.Config, "skills")))
	for i, dir := range dirs {
		dirs[i] = c.Tilde(dir)
	}
	return dirs
}

// MountPoint is where the file tree is mounted by default.
func (c *Config) MountPoint() string {
	return c.pathFrom("OLLIE", filepath.Join(c.Home, "mnt", "ollie"))
}

// Namespace is the directory of the 9P socket, as plan9port names it.
func (c *Config) Namespace() string {
	display := strings.ReplaceAll(strings.TrimSuffix(cmp.Or(c.Env["DISPLAY"], ":0"), ".0"), "/", "_")
	user := cmp.Or(c.Env["USER"], c.Env["LOGNAME"], strconv.Itoa(os.Getuid()))
	return c.pathFrom("NAMESPACE", "/tmp/ns."+user+"."+display)
}

// Socket is where the daemon serves its files.
func (c *Config) Socket() string { return filepath.Join(c.Namespace(), "ollie") }

// Token is the file of the secret that a TCP client must give.
func (p Paths) Token() string { return filepath.Join(p.State, "token") }

// OwnDirs lists the directories that hold ollie's own files.
func (c *Config) OwnDirs() []string {
	return []string{c.Paths.Config, c.Data, c.Cache, c.State, c.Runtime, c.Transcripts(), c.Namespace(), c.MountPoint(), c.VolumeRoot()}
}
