package e2e

import (
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"ollie/e2e/rig"
)

// forgetBackend leaves the rig with the URLs of its own server, and no choice or key.
func forgetBackend(r *rig.Rig) {
	maps.DeleteFunc(r.Env, func(name, _ string) bool {
		return strings.HasPrefix(name, "OLLIE_") && !strings.HasSuffix(name, "_URL")
	})
}

func TestSetupSavesWhatAnswered(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	forgetBackend(r)
	r.Write(r.Home+"/dotfiles/env", "\uFEFF# mine\r\nexport OLLIE_MODEL=old\r\nEDITOR=vi")
	rig.Must(t, os.Symlink(r.Home+"/dotfiles/env", r.Paths().EnvFile()))

	result := r.Run("openai\r\n\n sk-$typed#1 \n1\n", "ollie", "setup")
	rig.Has(t, result.Out, "large on openai answers")
	rig.Lacks(t, result.Out+result.Err, "sk-$typed")
	rig.Has(t, r.Read(r.Home+"/dotfiles/env"), "# mine\nOLLIE_MODEL='large'\nEDITOR=vi\nOLLIE_BACKEND='openai'\n")
	info, err := os.Stat(r.Paths().EnvFile())
	rig.Must(t, err)
	rig.Equal(t, info.Mode(), 0o600)

	r.Start()
	rig.Equal(t, r.Session().Ask("hello").Status, "done")
	rig.Equal(t, r.Model.Last().Header.Get("Authorization"), "Bearer sk-$typed#1")
	rig.Equal(t, r.Model.Last().Body.Get("model").String(), "large")
}

func TestSetupSavesNothingThatFailed(t *testing.T) {
	t.Parallel()
	r := rig.PrepareHome(t)
	r.Model.Script(rig.Respond(401, `{"error":{"message":"no such key"}}`))
	for answers, cause := range map[string]string{"": "no such key", "9\n": "no number 9", "nowhere\n": `"nowhere" not found`} {
		result := r.Run(answers, "ollie", "setup")
		rig.Equal(t, result.Code, 1)
		rig.Has(t, result.Err, cause, "nothing was saved")
	}
	rig.Equal(t, r.Read(r.Paths().EnvFile()), "")
}

func TestSetupKeepsAKeyFromAnotherServer(t *testing.T) {
	t.Parallel()
	for _, old := range []string{"key: " + rig.Key, "key_command: echo " + rig.Key} {
		r, other := rig.PrepareHome(t), rig.NewModel(t)
		forgetBackend(r)
		r.Config("config.yaml", "backends:\n  openai:\n    "+old+"\n")
		rig.Equal(t, r.Run("", "ollie", "setup", "-b", "openai", "--url", other.URL).Code, 0)
		rig.Equal(t, other.Last().Header.Get("Authorization"), "Bearer none")
		rig.Has(t, r.Read(r.Paths().EnvFile()), "OLLIE_OPENAI_KEY='none'")
	}
}

func TestActivatedDaemonFindsToolchains(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	r.Env["SHELL"] = "/bin/bash"
	for _, name := range []string{"nvm", "later", "mine"} {
		r.Write(r.Home+"/"+name+"/bin/"+name+"-tool", "#!/bin/sh\necho from "+name+"\n")
	}
	r.Write(r.Home+"/.bash_profile", "echo Welcome; case $- in *i*) export PATH=~/nvm/bin:$PATH MY_TOKEN=hush;; esac\n")
	r.Config("env", "PATH=$HOME/mine/bin:$PATH\n")
	r.Start("-activated")
	s := r.Session()
	out := s.Shell("nvm-tool; mine-tool; env")
	rig.Has(t, out, "from nvm", "from mine")
	rig.Lacks(t, out+r.Read(r.Paths().State+"/toolchains.json"), "hush")

	// A later start does not wait for the shell, and takes its answer when it comes.
	r.Stop(syscall.SIGTERM)
	r.Write(r.Home+"/.bash_profile", "until [ -e ~/go ]; do sleep 0.02; done; PATH=~/later/bin:$PATH\n")
	r.Start("-activated")
	rig.Has(t, s.Shell("nvm-tool"), "from nvm")
	r.Write(r.Home+"/go", "")
	r.Until("the new toolchain is found", func() bool { return strings.Contains(s.Shell("later-tool"), "from later") })
}

func TestActivatedDaemonOutlivesABrokenShell(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	r.Env["SHELL"] = "/bin/false"
	r.Start("-activated")
	rig.Has(t, r.Session().Shell("ls -d /usr"), "/usr")
	rig.Has(t, r.Daemon.Output(), "gave no PATH")
}
