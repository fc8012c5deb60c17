package complete

import (
	"path/filepath"
	"regexp"
	"strings"

	"ollie/runtime/project"
)

// secretPath also matches the copies that editors and people make, such as
// .env.local and id_rsa~.
var secretPath = regexp.MustCompile(`(?i)/\.(ssh|gnupg|aws|kube|password-store)/|/\.docker/config\.json$|/\.env(rc)?([._-][^/]*)?[~#]?$|` +
	`(\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|gpg|age|tfvars)|/id_(rsa|dsa|ecdsa|ed25519)\w*|` +
	`/\.(netrc|pgpass|npmrc|pypirc|git-credentials|htpasswd|authinfo)|/\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini))?)(\.(bak|old|orig)|[~#])?$`)

// isSecret reports whether a file's name, or that of the file that it links to,
// says that it holds secrets.
func isSecret(path, private string) bool {
	if path == "" {
		return false
	}
	if secretPath.MatchString(path) || project.Within(path, private) {
		return true
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	if dir, err := filepath.EvalSymlinks(private); err == nil && project.Within(target, dir) {
		return true
	}
	return target != path && secretPath.MatchString(target)
}

// holdsKey reports whether text has the first or last line of a private key.
func holdsKey(text string) bool {
	return strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "PRIVATE KEY BLOCK-----")
}
