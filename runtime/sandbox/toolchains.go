package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ollie/runtime/config"
	"ollie/runtime/project"
)

// homeToolchains are where version managers and package tools keep programs
// and modules. Their neighbours often hold tokens, so no parent is listed.
var homeToolchains = [...]string{
	".rustup", ".pyenv", ".nvm", ".volta", ".rbenv", ".asdf", ".sdkman/candidates", ".ghcup", ".opam", ".bun", ".deno", "sdk",
	".m2/repository", ".local/bin", ".local/lib", ".local/pipx", ".conda/envs", ".virtualenvs",
	".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise",
	".local/share/fnm", ".local/share/pnpm", ".local/share/virtualenvs", ".cache/pypoetry/virtualenvs",
	"miniconda3", "miniforge3", "anaconda3", "micromamba",
}

// prefixParts are what a program in <prefix>/bin needs from its prefix.
var prefixParts = [...]string{"bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta", "ssl"}

// addToolchains shows, read-only, what the programs on PATH need.
func (t *Table) addToolchains(home, root string, env map[string]string) {
	show := func(path string) {
		// What lies in the project is under a command's control, links and all.
		if !project.Within(home, resolve(path)) && (!project.Within(path, root) || project.Within(home, root)) && resolve(path) != "/tmp" {
			t.expose(Readable, path)
		}
	}
	for _, dir := range homeToolchains {
		show(filepath.Join(home, dir))
	}
	under := func(variable, fallback string, parts ...string) {
		base, _, _ := strings.Cut(env[variable], ":")
		if base == "" {
			base = filepath.Join(home, fallback)
		}
		for _, part := range parts {
			show(filepath.Join(base, part))
		}
	}
	under("GOPATH", "go", "bin", "pkg/mod", "pkg/sumdb")
	under("CARGO_HOME", ".cargo", "bin", "registry", "git")
	if cargo := env["CARGO_HOME"]; cargo != "" && !project.Within(cargo, home) && !t.showsHost(cargo) {
		// Cargo locks a file beside its registry, so it needs a place to write.
		t.Env["CARGO_HOME"] = filepath.Join(home, ".cargo")
		for _, part := range []string{"registry", "git"} {
			if source, err := filepath.EvalSymlinks(filepath.Join(cargo, part)); err == nil {
				t.add(Readable, filepath.Join(home, ".cargo", part), source)
			}
		}
	}
	for _, variable := range []string{
		"GOROOT", "GOMODCACHE", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
	} {
		show(env[variable])
	}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if dir = filepath.Clean(dir); !filepath.IsAbs(dir) || t.showsHost(resolve(dir)) && t.showsHost(dir) {
			continue
		}
		prefix := filepath.Dir(dir)
		_, notGo := os.Stat(filepath.Join(prefix, "pkg", "tool"))
		switch {
		case filepath.Base(dir) != "bin" || slices.Contains([]string{home, filepath.Join(home, ".local"), "/"}, prefix):
			show(dir)
		case notGo == nil:
			show(prefix)
		default:
			for _, part := range prefixParts {
				show(filepath.Join(prefix, part))
			}
		}
	}
}

// gitSetting reads the user's own git config. No repository takes part.
func gitSetting(cfg *config.Config, name string) string {
	global := []string{filepath.Join(cfg.Home, ".gitconfig"), filepath.Join(filepath.Dir(cfg.Paths.Config), "git", "config")}
	_, key, _ := strings.Cut(name, ".")
	if !slices.ContainsFunc(global, func(file string) bool { // spare the process where it can find nothing
		data, _ := os.ReadFile(file)
		lower := strings.ToLower(string(data))
		return strings.Contains(lower, key) || strings.Contains(lower, "[include]")
	}) {
		return ""
	}
	cmd := exec.Command("git", "config", "--includes", "--get", name)
	cmd.Dir = "/"
	cmd.Env = []string{"HOME=" + cfg.Home, "XDG_CONFIG_HOME=" + filepath.Dir(cfg.Paths.Config)}
	out, _ := cmd.Output()
	return cfg.Tilde(strings.TrimSpace(string(out)))
}

// gitIdentity returns a git config with the user's name and address alone: the
// real one may hold tokens.
func gitIdentity(cfg *config.Config) string {
	var identity strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ")
	for _, key := range []string{"name", "email"} {
		if value := gitSetting(cfg, "user."+key); value != "" {
			fmt.Fprintf(&identity, "[user]\n\t%s = \"%s\"\n", key, quote.Replace(value))
		}
	}
	return identity.String()
}
