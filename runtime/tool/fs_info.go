package tool

import "context"

func fsInfo() Tool {
	return define("fs_info", "List the root and each mount, with its access and its size limit in bytes (-1 for none).",
		func(_ context.Context, h Host, _ struct{}) (string, error) { return h.Mounts() }).reading()
}
