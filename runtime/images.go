package runtime

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ollie/runtime/backend"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/picture"
)

// AskAbout is Ask for a prompt that comes with the contents of image files.
func (s *Session) AskAbout(prompt string, files [][]byte, notify bool) (<-chan Outcome, error) {
	if len(files) > limit.Images {
		return nil, fault.Limit.Errorf("the prompt has %d images, over the limit of %d", len(files), limit.Images)
	}
	p := Prompt{Text: prompt}
	for i, data := range files {
		image, err := picture.Fit(data)
		if err != nil && len(files) > 1 {
			return nil, fault.KindOf(err).Errorf("%w (image %d of %d)", err, i+1, len(files))
		} else if err != nil {
			return nil, err
		}
		p.Images = append(p.Images, image)
	}
	outcome := make(chan Outcome, 1)
	return outcome, s.post(p, pending{outcome: outcome, quiet: !notify})
}

// pathPiece is a piece of a shell's word: in either quotes, escaped, or bare.
var pathPiece = regexp.MustCompile(`^(?:'([^']*)'|"([^"]*)"|\\(.)|([^\s\\]+))`)

// cutPath takes a path off the front of arg, in any of the ways that a terminal
// writes a file that is dropped on it.
func cutPath(arg string) (path, rest string) {
	for piece := pathPiece.FindStringSubmatch(arg); piece != nil; piece = pathPiece.FindStringSubmatch(arg) {
		path, arg = path+strings.Join(piece[1:], ""), arg[len(piece[0]):]
	}
	if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
		path = u.Path
	}
	return path, arg
}

// imageCommand submits a prompt with the image at a path.
func imageCommand(s *Session, arg string) error {
	path, prompt := cutPath(arg)
	data, err := picture.ReadFile(s.typedPath(path))
	if err == nil {
		_, err = s.AskAbout(cmp.Or(strings.TrimSpace(prompt), "Look at this image."), [][]byte{data}, true)
	}
	return err
}

func (s *Session) sayImages(images []backend.Image) error {
	for _, image := range images {
		if err := s.say(Notice, "attached: "+image.String()); err != nil {
			return err
		}
	}
	return nil
}

// keepImages takes all but the newest n images out of the history, and leaves a note.
func (l *Ledger) keepImages(n int, why string) {
	l.History = slices.Clone(l.History) // a request in flight may share it
	for i, m := range slices.Backward(l.History) {
		if n -= len(m.Images); n < 0 && m.Images != nil {
			l.History[i].Images, l.History[i].Content = nil, m.Content+"\n[the image is not shown: "+why+"]"
			l.measured = 0
		}
	}
}

func (l *Ledger) boundImages() {
	if l.History[len(l.History)-1].Images != nil {
		l.keepImages(limit.KeptImages, "only the newest are kept")
	}
}

// chat is client.Chat. Images that the model refuses leave the history, or
// every later turn would fail too. If they came with the prompt, that ends the
// turn; otherwise the model is told, and goes on.
func (t *turn) chat(client *backend.Client, req backend.Request) (backend.Reply, error) {
	reply, refusal := client.Chat(t.ctx, req, chatSink{t})
	if backend.TypeOf(refusal) != backend.TypeImage {
		return reply, refusal
	}
	last := req.Messages[len(req.Messages)-1]
	refusal = fmt.Errorf("%s cannot see images, so they were left out; choose a model with vision, and send them again (%w)", req.Model, refusal)
	if err := t.use(func() error {
		defer func() { req.Messages = sendable(t.ledger.History) }()
		return t.record(Record{Op: OpBlind})
	}); err != nil || isUser(last) && last.Images != nil {
		return reply, cmp.Or(err, refusal)
	}
	if err := t.Notice(refusal.Error()); err != nil {
		return reply, err
	}
	return client.Chat(t.ctx, req, chatSink{t})
}

// A gallery collects the images of one call, which may run other tools side by side.
type gallery struct {
	mu     sync.Mutex
	images []backend.Image
}

type galleryKey struct{}

// Show implements tool.Host.
func (t *turn) Show(ctx context.Context, image backend.Image) (string, error) {
	g, ok := ctx.Value(galleryKey{}).(*gallery)
	if !ok {
		return "", fault.Invalid.Errorf("there is no model to show the image to")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.images) == limit.Images {
		return "", fault.Limit.Errorf("one result can hold only %d images", limit.Images)
	}
	g.images = append(g.images, image)
	return "[" + image.String() + "]", nil
}
