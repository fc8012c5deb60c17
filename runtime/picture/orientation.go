package picture

import (
	"bytes"
	"image"
)

// orientation returns a JPEG's Exif orientation, from 1 to 8. Cameras store a
// photo as the sensor lay, and say there how to turn it.
func orientation(data []byte) int {
	_, exif, _ := bytes.Cut(data[:min(len(data), 64<<10)], []byte("Exif\x00\x00"))
	entry := "\x01\x12\x00\x03\x00\x00\x00\x01\x00" // tag 0x112, one short; then its low byte
	if bytes.HasPrefix(exif, []byte("II")) {
		entry = "\x12\x01\x03\x00\x01\x00\x00\x00"
	}
	if _, value, _ := bytes.Cut(exif, []byte(entry)); len(value) > 0 && value[0] >= 1 && value[0] <= 8 {
		return int(value[0])
	}
	return 1
}

func upright(img image.Image, orientation int) image.Image {
	if orientation == 1 {
		return img
	}
	from := img.Bounds()
	w, h := from.Dx(), from.Dy()
	out := image.NewRGBA(image.Rect(0, 0, w, h))
	if orientation > 4 {
		out = image.NewRGBA(image.Rect(0, 0, h, w))
	}
	for y := range h {
		for x := range w {
			left, up := w-1-x, h-1-y
			to := [...]image.Point{2: {left, y}, {left, up}, {x, up}, {y, x}, {up, x}, {up, left}, {y, left}}[orientation]
			out.Set(to.X, to.Y, img.At(from.Min.X+x, from.Min.Y+y))
		}
	}
	return out
}
