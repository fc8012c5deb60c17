package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"ollie/dbusapi/client"
	"ollie/runtime/limit"
)

// askAbout returns bus.Ask, with these image files added to the prompt.
func askAbout(bus *client.Client, files []string) (func(ctx context.Context, session, prompt string) (client.Outcome, error), error) {
	var images [][]byte
	room := int64(limit.ImageFile)
	for _, name := range files {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(f, room+1))
		if f.Close(); err != nil {
			return nil, err
		} else if room -= int64(len(data)); room < 0 {
			return nil, fmt.Errorf("%s takes the prompt's images over the limit of %d MiB", name, limit.ImageFile>>20)
		}
		images = append(images, data)
	}
	return func(ctx context.Context, session, prompt string) (client.Outcome, error) {
		return bus.Ask(ctx, session, prompt, images...)
	}, nil
}
