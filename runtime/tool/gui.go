package tool

import (
	"context"

	"ollie/runtime/picture"
)

type screenshotArgs struct {
	Reason string `json:"reason,omitempty" doc:"Shown to the user"`
}

func guiScreenshot() Tool {
	return define("gui_screenshot", "See the user's screen, if they allow it.", func(ctx context.Context, h Host, a screenshotArgs) (string, error) {
		data, err := h.Screenshot(ctx, a.Reason)
		if err != nil {
			return "", err
		}
		image, err := picture.Fit(data)
		if err != nil {
			return "", err
		}
		return h.Show(ctx, image)
	}).reading()
}

type openArgs struct {
	Target string `json:"target" doc:"A path or a URL"`
	Reason string `json:"reason,omitempty" doc:"Shown to the user"`
}

func guiOpen() Tool {
	return define("gui_open", "Open a file or URL on the user's desktop, if they allow it.", func(ctx context.Context, h Host, a openArgs) (string, error) {
		if err := h.Open(ctx, a.Target, a.Reason); err != nil {
			return "", err
		}
		return "opened " + a.Target, nil
	}).reading()
}
