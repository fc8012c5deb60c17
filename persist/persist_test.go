package persist

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"ollie/runtime"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJournal(t testing.TB) *journal {
	store, err := Open(filepath.Join(t.TempDir(), "sessions"))
	must(t, err)
	t.Cleanup(store.Close)
	j, err := store.Create("id", runtime.Meta{Key: "key"})
	must(t, err)
	t.Cleanup(j.Close)
	must(t, replay(j, nil))
	return j.(*journal)
}

func replay(j runtime.Journal, apply func(runtime.Record)) error {
	if _, err := j.Open(); err != nil {
		return err
	}
	return j.Replay(false, apply)
}

func reopen(t testing.TB, j *journal) (texts []string) {
	must(t, replay(j, func(r runtime.Record) { texts = append(texts, r.Text) }))
	return texts
}

// A crash leaves a prefix of each file, and a power cut may add zeros to it.
func TestRecoveryAtEveryCutPoint(t *testing.T) {
	j := newJournal(t)
	texts := []string{"one ☃", "two\n", "three é"}
	for i, kind := range []runtime.EntryKind{runtime.User, runtime.Reasoning, runtime.Assistant} {
		must(t, j.Append(runtime.Record{Op: runtime.OpPlan, Text: texts[i]}))
		must(t, errors.Join(j.Begin(kind, texts[i]), j.Extend("☃☃")))
	}
	whole := map[string]string{}
	for _, name := range []string{logFile, chatFile, reasoningFile, indexFile} {
		data, err := os.ReadFile(filepath.Join(j.dir, name))
		must(t, err)
		whole[name] = string(data)
	}
	for torn, content := range whole {
		for cut := range 2 * (len(content) + 1) {
			kept := content[:cut/2]
			for name, data := range whole {
				if name == torn {
					data = kept + strings.Repeat("\x00", cut%2*5000)
				}
				must(t, os.WriteFile(filepath.Join(j.dir, name), []byte(data), 0o600))
			}
			want := texts
			if torn == logFile {
				want = texts[:strings.Count(kept, "\n")]
			}
			if got := reopen(t, j); !slices.Equal(got, want) {
				t.Fatalf("%s cut to %q: the records are %q", torn, kept, got)
			}
			must(t, errors.Join(j.Append(runtime.Record{Op: runtime.OpPlan, Text: "next"}), j.Begin(runtime.User, "next")))
			if got := reopen(t, j); len(got) != len(want)+1 {
				t.Fatalf("%s cut to %q: after one more, the records are %q", torn, kept, got)
			}

			chat := make([]byte, j.End().Chat)
			must(t, j.ReadAt(chat, 0, false))
			last, err := j.Mark(j.End().Index - 1)
			must(t, err)
			least := map[bool]int{true: len(kept) - 2, false: len(whole[chatFile])}[torn == chatFile]
			if old := string(chat[:last.Chat]); string(chat[last.Chat:]) != "next" || !utf8.ValidString(old) || !strings.HasPrefix(whole[chatFile], old) || len(old) < least {
				t.Fatalf("%s cut to %q: the chat is %q", torn, kept, chat)
			}
		}
	}
}

func TestReplayStartsAtTheLastReset(t *testing.T) {
	j := newJournal(t)
	for size := 4000; size < 4200; size += 7 { // so that the reset falls across the blocks that are read
		padding := strings.Repeat("x", size) + resetLine
		must(t, j.Append(runtime.Record{Op: runtime.OpReset, Text: "reset", Ledger: new(runtime.Ledger)}))
		must(t, j.Append(runtime.Record{Op: runtime.OpPlan, Text: padding}))
		if got := reopen(t, j); !slices.Equal(got, []string{"reset", padding}) {
			t.Fatalf("with %d bytes after it, %d records were replayed", size, len(got))
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(`{"op":"turn"}`+"\n", "user      000000000000 000000000000\n", "user: hi\n")
	f.Add(`{"op":"plan"}`+"\n\x00\x00", "user      -00000000009 999999999999\n", "\xe2\x98")
	f.Fuzz(func(t *testing.T, log, index, chat string) {
		j := newJournal(t)
		for name, data := range map[string]string{logFile: log, indexFile: index, chatFile: chat} {
			must(t, os.WriteFile(filepath.Join(j.dir, name), []byte(data), 0o600))
		}
		err := replay(j, func(r runtime.Record) {
			if !r.Valid() {
				t.Errorf("replayed %+v", r)
			}
		})
		if err != nil && !errors.Is(err, runtime.ErrSetAside) {
			t.Errorf("neither opened nor set aside: %v", err)
		}
	})
}
