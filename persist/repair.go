package persist

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"ollie/runtime"
)

// A crash can leave the last write to a file torn, and a power cut can leave
// zeros in its place. Nobody saw either, so they are cut off.

var errCorrupt = errors.New("corrupt")

// repairChat cuts the text back to whole characters, and the index to the
// entries that have text.
func (j *journal) repairChat() error {
	for _, f := range []*appendFile{j.chat, j.reasoning, j.index} {
		end, err := f.searchBack(utf8.UTFMax, func(block []byte) int {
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

// resetLine starts the record after which nothing earlier in the log matters.
const resetLine = "\n" + `{"op":"` + string(runtime.OpReset) + `"`

func (j *journal) replay(apply func(runtime.Record)) error {
	newline, err := j.log.lastIndex("\n")
	if err == nil {
		err = j.log.cut(newline + 1)
	}
	if err != nil {
		return err
	}
	offset, err := j.log.lastIndex(resetLine)
	if err != nil {
		return err
	}
	offset++
	for lines := bufio.NewReader(io.NewSectionReader(j.log, offset, j.log.size-offset)); offset < j.log.size; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var r runtime.Record
		if json.Unmarshal(line, &r) != nil || !r.Valid() {
			if offset+int64(len(line)) == j.log.size && bytes.IndexByte(line, 0) >= 0 {
				return j.log.cut(offset)
			}
			return fmt.Errorf("the record at byte %d of %s is %w", offset, logFile, errCorrupt)
		}
		apply(r)
		offset += int64(len(line))
	}
	return nil
}
