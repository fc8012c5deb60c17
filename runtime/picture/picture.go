// Package picture turns an image file into one that every model server takes.
package picture

import (
	"bytes"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"os"
	"slices"
	"syscall"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"ollie/runtime/backend"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// Is reports whether a file that starts with these bytes is an image that Fit takes.
func Is(start []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(start))
}

// ReadFile reads enough of a file for Fit to take or refuse it.
func ReadFile(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fault.Invalid.Errorf("invalid image: %w", err)
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fault.Invalid.Errorf("invalid image: %s is not a regular file", path)
	}
	return io.ReadAll(io.LimitReader(f, limit.ImageFile+1))
}

// Fit returns the image in data as a PNG or JPEG within limit.ImageSide and
// limit.Image. One that is so already keeps its bytes.
func Fit(data []byte) (backend.Image, error) {
	if len(data) > limit.ImageFile {
		return backend.Image{}, fault.Limit.Errorf("the image is over the limit of %d MiB", limit.ImageFile>>20)
	} else if !Is(data) {
		return backend.Image{}, fault.Invalid.Errorf("invalid image: it is not a PNG, JPEG, GIF or WebP")
	}
	if len(data) > 20 && string(data[8:16]) == "WEBPVP8X" && data[20]&2 != 0 {
		return backend.Image{}, fault.Invalid.Errorf("invalid image: it is an animated WebP; save one frame of it")
	}
	data = withoutDamagedExtras(data)
	if size, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && size.Width*size.Height > limit.ImagePixels {
		return backend.Image{}, fault.Limit.Errorf("the image is %dx%d, over the limit of %d megapixels", size.Width, size.Height, limit.ImagePixels/1_000_000)
	}
	img, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return backend.Image{}, fault.Invalid.Errorf("invalid image: it cannot be decoded: %w", err)
	}
	if turn := orientation(data); turn > 1 || format != "png" && format != "jpeg" || len(data) > limit.Image || longSide(img) > limit.ImageSide {
		img, data = upright(shrink(img, limit.ImageSide), turn), nil
	}
	for lossless := format != "jpeg"; data == nil; lossless = false {
		var out bytes.Buffer
		if lossless {
			format, err = "png", png.Encode(&out, img)
		} else {
			format, err = "jpeg", jpeg.Encode(&out, onWhite(img), &jpeg.Options{Quality: 85})
		}
		if err != nil {
			return backend.Image{}, fault.Invalid.Errorf("invalid image: %w", err)
		}
		if out.Len() <= limit.Image {
			data = out.Bytes()
		} else if !lossless {
			img = shrink(img, longSide(img)*3/4)
		}
	}
	return backend.Image{Type: "image/" + format, Width: img.Bounds().Dx(), Height: img.Bounds().Dy(), Data: data}, nil
}

func longSide(img image.Image) int { return max(img.Bounds().Dx(), img.Bounds().Dy()) }

// shrink scales by at most a half at a time, so that the cheap filter reads
// every pixel and small text stays legible.
func shrink(img image.Image, side int) image.Image {
	for long := longSide(img); long > side; long = longSide(img) {
		from, to := img.Bounds(), max(side, long/2)
		smaller := image.NewRGBA(image.Rect(0, 0, max(from.Dx()*to/long, 1), max(from.Dy()*to/long, 1)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Rect, img, from, draw.Src, nil)
		img = smaller
	}
	return img
}

// onWhite stands in for transparency, which JPEG would make black.
func onWhite(img image.Image) image.Image {
	flat := image.NewRGBA(img.Bounds())
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, img, flat.Rect.Min, draw.Over)
	return flat
}
