package client

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/archive"
)

func TestARecompressedUploadCanStartAgain(t *testing.T) {
	text := strings.Repeat("a line\n", 1000)
	var progress Progress
	original := strings.NewReader(text)
	source := newRewinder(restartable{&recompressor{source: &countingReader{Reader: original, total: &progress.Bytes}}, newRewinder(original)})
	if _, err := source.Read(make([]byte, 5)); err != nil || !source.rewind() || source.seeker == nil {
		t.Fatalf("it cannot start again: %v", err)
	}
	stored, err := io.ReadAll(source)
	if err != nil {
		t.Fatal(err)
	}
	content, err := archive.Decompress(RecompressedName("f.GZ"), bytes.NewReader(stored))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(content); err != nil || string(got) != text || progress.Bytes.Load() != int64(len(text)) {
		t.Errorf("got %d bytes and counted %d, %v", len(got), progress.Bytes.Load(), err)
	}
}
