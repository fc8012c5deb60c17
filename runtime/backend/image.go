package backend

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An Image is a PNG or a JPEG in a prompt or a tool's result.
type Image struct {
	Type   string `json:"type"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	Data   []byte `json:"data"`
}

func (i Image) String() string { return fmt.Sprintf("%s, %dx%d", i.Type, i.Width, i.Height) }

// tokens is about what servers charge, which goes by area and not by bytes.
func (i Image) tokens() int { return max(i.Width*i.Height/750, 85) }

func (i Image) url() string {
	return "data:" + i.Type + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}

// content is a message's text alone where it has no images, and otherwise the
// list of parts that a protocol wants.
func content(m Message, textType string, part func(Image) any) any {
	if m.Images == nil {
		return m.Content
	}
	parts := []any{block{Type: textType, Text: m.Content}}
	for _, image := range m.Images {
		parts = append(parts, part(image))
	}
	return parts
}

func chatImage(i Image) any {
	return map[string]any{"type": "image_url", "image_url": map[string]string{"url": i.url()}}
}

func responseImage(i Image) any {
	return map[string]string{"type": "input_image", "image_url": i.url(), "detail": "auto"}
}

func blockImage(i Image) block {
	return block{Type: "image", Source: map[string]any{"type": "base64", "media_type": i.Type, "data": i.Data}}
}

func (r *Request) hasImages() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Images != nil })
}

// errBlind is for a server that would drop the images without a word.
func errBlind() error { return &Error{Type: TypeImage, Message: "the model has no vision capability"} }

var aboutImages = regexp.MustCompile(`(?i)image|vision|multi-?modal`)

// blameImages marks a failure that the request's images caused. llama.cpp
// reports one as a fault of its own, which is not worth a retry.
func (r *Request) blameImages(err error) {
	e, ok := errors.AsType[*Error](err)
	if ok && (e.Type == TypeRequest || e.Type == TypeServer && refusal.MatchString(e.Message)) &&
		r.hasImages() && aboutImages.MatchString(strings.ReplaceAll(e.Message, r.Model, "")) {
		e.Type = TypeImage
	}
}
