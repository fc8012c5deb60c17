package ninep

import (
	"fmt"
	"os"
	"strings"
)

// ClientToken returns the token in file, or with no file the one in OLLIE_TOKEN.
// It is never an argument, which ps would show.
func ClientToken(file string) (string, error) {
	if file == "" {
		return os.Getenv("OLLIE_TOKEN"), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("-token names the file that holds the token: %w", err)
	}
	return strings.TrimSpace(string(data)), nil
}
