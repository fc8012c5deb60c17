package picture

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"testing"
)

func TestOnlyOptionalChunksMayBeDamaged(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
		t.Fatal(err)
	}
	const afterHeader = 33
	sound := file.Bytes()
	if got, err := Fit(slices.Insert(slices.Clone(sound), afterHeader, []byte("\x00\x00\x00\x01iCCPx0000")...)); err != nil || !bytes.Equal(got.Data, sound) {
		t.Errorf("with a damaged colour profile: %v", err)
	}
	sound[afterHeader-1]++
	if _, err := Fit(sound); err == nil {
		t.Error("a damaged header was taken")
	}
}
