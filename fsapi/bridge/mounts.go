package bridge

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// subtype makes a mount's type fuse.ollie, which sandboxes know to hide.
const subtype = "ollie"

// Mounts gives the address of each of this user's mounts, by its directory.
func Mounts() map[string]string {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#").Replace
	table, _ := os.ReadFile("/proc/self/mounts")
	mounts := map[string]string{}
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); len(f) > 3 && f[2] == "fuse."+subtype && strings.Contains(f[3], fmt.Sprintf(",user_id=%d,", os.Getuid())) {
			mounts[unescape(f[1])] = unescape(f[0])
		}
	}
	return mounts
}

// Unmount detaches a mount. Its bridge ends when the last program has left it.
func Unmount(dir string) error {
	if out, err := exec.Command("fusermount3", "-uz", "--", dir).CombinedOutput(); err != nil && Mounts()[dir] != "" {
		return fmt.Errorf("cannot unmount %s: %w: %s", dir, err, bytes.TrimSpace(out))
	}
	return nil
}
