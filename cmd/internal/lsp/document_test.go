package lsp

import "testing"

func TestOffset(t *testing.T) {
	const document = "a😀é\r\n漢\rb\n"
	for p, want := range map[position]int{
		{0, 0}: 0, {0, 1}: 1, {0, 2}: 1, {0, 3}: 5, {0, 4}: 7, {0, 99}: 7,
		{1, 0}: 9, {1, 1}: 12, {2, 0}: 13, {2, 1}: 14, {3, 0}: 15, {99, 5}: 15, {-1, -1}: 0,
	} {
		if got := offset(document, p); got != want {
			t.Errorf("%v is at byte %d, want %d", p, got, want)
		}
	}
}
