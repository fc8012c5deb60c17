package persist

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"ollie/runtime"
)

// A crash can leave the last write to a file torn, and a power cut can leave
// zeros in its place. Nobody saw either, so they are cut off.

var errCorrupt = errors.New("corrupt")

// repairChat cuts the text back to whole characters, and the index to the
// entries that have text.
func (j *journal) repairChat() error {
	for _, f := range []*appendFile{j.chat, j.reasoning, j.index} {
		end, err := f.searchBack(f.size, utf8.UTFMax, func(block []byte) int {
			block = bytes.TrimRight(block, "\x00")
			for range utf8.UTFMax - 1 {
				if r, size := utf8.DecodeLastRune(block); r == utf8.RuneError && size == 1 {
					block = block[:len(block)-1]
				}
			}
			if len(block) == 0 {
				return -1
			}
			return len(block)
		})
		if f == j.index {
			end -= end % indexWidth
		}
		if err == nil {
			err = f.cut(max(end, 0))
		}
		if err != nil {
			return err
		}
	}
	for j.index.size > 0 {
		end := j.End()
		last, err := j.Mark(end.Index - 1)
		if err != nil {
			return err
		}
		if j.last = last.Kind; last.Chat <= end.Chat && last.Reasoning <= end.Reasoning && last.Cursor() < end.Cursor() {
			break
		}
		if err := j.index.cut(j.index.size - indexWidth); err != nil {
			return err
		}
	}
	return nil
}

// repairLog cuts the log back to whole records, and reads the last.
func (j *journal) repairLog() (settled bool, err error) {
	for {
		newline, err := j.log.lastIndex("\n", j.log.size)
		if err == nil {
			err = j.log.cut(newline + 1)
		}
		if err != nil || j.log.size == 0 {
			return true, err
		}
		before, err := j.log.lastIndex("\n", newline)
		line := make([]byte, newline-before)
		if err == nil {
			_, err = j.log.ReadAt(line, before+1)
		}
		if err != nil || bytes.IndexByte(line, 0) < 0 {
			return gjson.GetBytes(line, "settled").Bool(), err
		}
		if err := j.log.cut(before + 1); err != nil {
			return false, err
		}
	}
}

// resetLine starts a record after which nothing earlier matters to the ledger.
const resetLine = "\n" + `{"op":"` + string(runtime.OpReset) + `"`

func (j *journal) Replay(all bool, apply func(runtime.Record)) (err error) {
	offset := int64(-1)
	if !all {
		if offset, err = j.log.lastIndex(resetLine, j.log.size); err != nil {
			return err
		}
	}
	offset++
	for lines := bufio.NewReader(io.NewSectionReader(j.log, offset, j.log.size-offset)); offset < j.log.size; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var r runtime.Record
		if json.Unmarshal(line, &r) != nil || !r.Valid() {
			err = fmt.Errorf("the record at byte %d of %s is %w", offset, logFile, errCorrupt)
			if all { // the ledger may be sound, and the session in use
				return err
			}
			return j.checked(err)
		}
		apply(r)
		offset += int64(len(line))
	}
	return nil
}
