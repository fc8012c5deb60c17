package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The kinds of volume, and the two levels of access.
const (
	ManagedLocal = "managed-local"
	LocalPath    = "local-path"

	ReadOnly  = "read_only"
	ReadWrite = "read_write"
)

// A Volume is a directory that outlives sessions, which profiles mount by name.
type Volume struct {
	Kind      string `yaml:"kind"`
	Path      string `yaml:"path"` // once loaded, where the files of either kind are
	Access    string `yaml:"access"`
	SizeLimit *Size  `yaml:"size_limit"` // once loaded, never nil
}

// A Size is a number of bytes, or Unlimited.
type Size int64

// Unlimited is the Size of a volume with no limit.
const Unlimited Size = -1

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d{1,2})?) *(?:([kmgt])i?)?b?$`)

// UnmarshalYAML reads sizes such as 100MB, in which a unit is 1024 of the one below.
func (s *Size) UnmarshalYAML(n *yaml.Node) error {
	value := strings.ToLower(strings.TrimSpace(n.Value))
	if value == "unlimited" {
		*s = Unlimited
		return nil
	}
	if parts := sizeForm.FindStringSubmatch(value); parts != nil {
		size, _ := strconv.ParseFloat(parts[1], 64)
		if parts[2] != "" {
			size *= float64(int64(1) << (10 * (1 + strings.Index("kmgt", parts[2]))))
		}
		if *s = Size(size); size >= 1 && size < 1<<60 {
			return nil
		}
	}
	return errors.New("must be a size above zero, such as 100MB or 1.5GB, or unlimited")
}

// VolumeNames lists the declared volumes in order.
func (c *Config) VolumeNames() []string { return slices.Sorted(maps.Keys(c.Volumes)) }

// VolumeRoot is the directory of the managed volumes.
func (c *Config) VolumeRoot() string {
	return filepath.Clean(cmp.Or(c.Expand(c.VolumeDir), filepath.Join(c.Data, "volumes")))
}

func (c *Config) resolveVolumes() error {
	if c.VolumeDir != "" && !filepath.IsAbs(c.VolumeRoot()) {
		return errors.New("volume_dir must be an absolute path, or start with ~")
	}
	for name, v := range c.Volumes {
		if v.Access = cmp.Or(v.Access, ReadWrite); v.Kind == LocalPath {
			v.Path = filepath.Clean(c.Expand(v.Path))
		}
		problem := ""
		switch {
		case !plainName.MatchString(name):
			problem = "a name may hold only letters, digits and . _ -, and cannot start with a dot"
		case v.Kind != ManagedLocal && v.Kind != LocalPath:
			problem = "kind must be managed-local or local-path"
		case v.Kind == LocalPath && !filepath.IsAbs(v.Path):
			problem = "a local-path volume needs a path that is absolute, or starts with ~"
		case v.Kind == ManagedLocal && v.Path != "":
			problem = "a managed-local volume lives under volume_dir; drop its path, or make it local-path"
		case v.SizeLimit == nil:
			problem = "size_limit is required: a size such as 100MB, or unlimited"
		case v.Access != ReadOnly && v.Access != ReadWrite:
			problem = "access must be read_only or read_write"
		}
		if problem != "" {
			return fmt.Errorf("volumes.%s: %s", name, problem)
		}
		v.Path = cmp.Or(v.Path, filepath.Join(c.VolumeRoot(), name))
		c.Volumes[name] = v
	}
	return nil
}
