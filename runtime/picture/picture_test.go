package picture

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ollie/runtime/limit"
)

// samples returns 32x16 images, white in the top left quarter, but for a plain WebP.
func samples() map[string][]byte {
	img := image.NewGray(image.Rect(0, 0, 32, 16))
	draw.Draw(img, image.Rect(0, 0, 16, 8), image.White, image.Point{}, draw.Src)
	var p, j, g bytes.Buffer
	_, _, _ = png.Encode(&p, img), jpeg.Encode(&j, img, nil), gif.Encode(&g, img, nil)
	webp, _ := base64.StdEncoding.DecodeString("UklGRjwAAABXRUJQVlA4IDAAAADQAQCdASoQAAgAAgA0JaACdLoB+AADsAD+8MQL/yC5YXXI1/8gP+QH/ID/+PIAAAA=")
	return map[string][]byte{"png": p.Bytes(), "jpeg": j.Bytes(), "gif": g.Bytes(), "webp": webp}
}

// fit checks what every result promises, and returns it decoded.
func fit(t *testing.T, data []byte) (image.Image, string) {
	t.Helper()
	got, err := Fit(data)
	if err != nil {
		t.Fatal(err)
	}
	img, format, err := image.Decode(bytes.NewReader(got.Data))
	if err != nil || got.Type != "image/"+format || img.Bounds().Size() != image.Pt(got.Width, got.Height) || len(got.Data) > limit.Image {
		t.Fatalf("%v is %d bytes of %s: %v", got, len(got.Data), format, err)
	}
	return img, got.String()
}

func TestFormatsAndSizes(t *testing.T) {
	files := samples()
	noise := image.NewGray(image.Rect(0, 0, 1100, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for name, img := range map[string]image.Image{"noise": noise, "thin": image.NewGray(image.Rect(0, 0, 1, 9000))} {
		var file bytes.Buffer
		_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, img)
		files[name] = file.Bytes()
	}
	for name, want := range map[string]string{
		"png": "png, 32x16", "jpeg": "jpeg, 32x16", "gif": "png, 32x16", "webp": "png, 16x8", "noise": "jpeg, 1100x1000", "thin": "png, 1x1568",
	} {
		if _, got := fit(t, files[name]); got != "image/"+want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
}

func TestPhotosAreTurnedUpright(t *testing.T) {
	photo := samples()["jpeg"]
	for mark, order := range map[string]binary.ByteOrder{"II": binary.LittleEndian, "MM": binary.BigEndian} {
		// Where the white quarter belongs for each orientation, in quarters.
		for i, corner := range []image.Point{{1, 1}, {3, 1}, {3, 3}, {1, 3}, {1, 1}, {3, 1}, {3, 3}, {1, 3}} {
			exif, _ := binary.Append([]byte("\xff\xe1\x00\x22Exif\x00\x00"+mark), order, struct {
				Magic            uint16
				Offset           uint32
				Count, Tag, Type uint16
				Values           uint32
				Value            uint16
				_                [6]byte
			}{Magic: 42, Offset: 8, Count: 1, Tag: 0x112, Type: 3, Values: 1, Value: uint16(i + 1)})
			img, size := fit(t, slices.Concat(photo[:2], exif, photo[2:]))
			w, h := img.Bounds().Dx(), img.Bounds().Dy()
			if gray := color.GrayModel.Convert(img.At(corner.X*w/4, corner.Y*h/4)).(color.Gray); gray.Y < 200 || w < h != (i >= 4) {
				t.Errorf("%s orientation %d gave %s, with %v at %v", mark, i+1, size, gray, corner)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	refused := func(data []byte, why string) {
		if _, err := Fit(data); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%.30q gave %v, want %q", data, err, why)
		}
	}
	refused(nil, "not a PNG")
	refused([]byte("<svg/>"), "not a PNG")
	refused(make([]byte, limit.ImageFile+1), "20 MiB")
	refused([]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"), "65535x65535")
	refused([]byte("RIFF\xc0\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02\x00\x00\x00\x0f\x00\x00\x07\x00\x00"), "animated")
	for _, data := range samples() {
		refused(data[:len(data)/2], "cannot be decoded")
	}
}
