package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Made by lzop, which has no Go encoder: "one\ntw" nine times, and with --crc32 -9 "o\r\nthree".
const (
	lzopFirst  = "894c5a4f000d0a1a0a104020a0094001050300000d000000006b3b8ada00000000002dd9037a0000003600000023251513f0036f6e650a74773a1400000274776f6e650a74776f6e650a74776f6e650a747711000000000000"
	lzopSecond = "894c5a4f000d0a1a0a104020a0100103090300110c000000006b3b8ada00000000003ae1ef8700000008000000082c4200306f0d0a746872656500000000"
)

var firstText, secondText = strings.Repeat("one\ntw", 9), "o\r\nthree"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writtenTo(open func(io.Writer) io.WriteCloser, text string) []byte {
	var stored bytes.Buffer
	w := open(&stored)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return stored.Bytes()
}

func read(name string, stored []byte) (string, error) {
	content, err := Decompress(name, bytes.NewReader(stored))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(content)
	return string(text), err
}

// members holds firstText and secondText for a file name of each codec.
func members() map[string][2][]byte {
	all := map[string][2][]byte{"f.LZO": {must(hex.DecodeString(lzopFirst)), must(hex.DecodeString(lzopSecond))}}
	for _, name := range OutputCodecs() {
		codec := must(ForOutput(name))
		all["f"+strings.ToUpper(codec.Suffix())] = [2][]byte{writtenTo(codec.NewWriter, firstText), writtenTo(codec.NewWriter, secondText)}
	}
	all["framed.snappy"] = all["f.SZ"]
	return all
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	noise := make([]byte, 300_000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for _, name := range OutputCodecs() {
		codec := must(ForOutput(name))
		for _, text := range []string{"", "x", string(noise), strings.Repeat("x", 2*FrameBytes)} {
			if got, err := read("f"+codec.Suffix(), writtenTo(codec.NewWriter, text)); err != nil || got != text {
				t.Errorf("%s: %d bytes came back as %d, %v", name, len(text), len(got), err)
			}
		}
	}
}

func TestEveryMemberIsReadAndACutIsAnError(t *testing.T) {
	for name, two := range members() {
		stored := slices.Concat(two[:]...)
		if got, err := read(name, stored); err != nil || got != firstText+secondText {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		// Only a cut between members or frames leaves a whole archive.
		passed := 0
		for size := range len(stored) {
			got, err := read(name, stored[:size])
			if err == nil {
				passed++
			}
			if err == nil && (size == 0 || !slices.Contains([]string{"", firstText, firstText + secondText}, got)) {
				t.Errorf("%s cut to %d of %d bytes: got %q", name, size, len(stored), got)
			}
		}
		if hasFrames := Of(name) == Zstd || stored[0] == framedSnappyMark[0]; !hasFrames && passed != 1 || passed > 3 {
			t.Errorf("%s passed for whole at %d lengths", name, passed)
		}
	}
}

func TestDamageIsAnErrorInBoundedMemory(t *testing.T) {
	for name, two := range members() {
		limit := uint64(maxBlockBytes)
		if Of(name) == Zstd {
			limit = maxZstdWindowBytes
		}
		for i := range two[0] {
			damaged := slices.Clone(two[0])
			damaged[i] ^= 0x7f
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got, err := read(name, damaged)
			runtime.ReadMemStats(&after)
			if taken := after.TotalAlloc - before.TotalAlloc; taken > 2*limit {
				t.Errorf("%s, damaged at byte %d, took %d bytes", name, i, taken)
			}
			// Hadoop's container has no checksum.
			if err == nil && got != firstText && name != "f.SNAPPY" {
				t.Errorf("%s, damaged at byte %d, reads as %q", name, i, got)
			}
		}
	}
}

func seekable(text string, decodedFrameBytes int) []byte {
	return writtenTo(func(w io.Writer) io.WriteCloser { return NewSplittableWriter(w, decodedFrameBytes, 3) }, text)
}

func open(stored []byte) *Seekable {
	return must(OpenSeekable("f.zst", bytes.NewReader(stored), int64(len(stored))))
}

func TestSeekableReadsAnyRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, 1000)
	must(rand.NewChaCha8([32]byte{}).Read(text))
	content := open(seekable(string(text), 37))
	for range 2000 {
		offset, got := random.IntN(len(text)), make([]byte, 1+random.IntN(120))
		n, err := content.ReadAt(got, int64(offset))
		if want := text[offset:min(len(text), offset+len(got))]; !bytes.Equal(got[:n], want) || (err != nil) != (n < len(got)) {
			t.Fatalf("%d bytes at %d: got %d, %v", len(got), offset, n, err)
		}
	}
}

func TestOnlyATableOfTheWholeFileIsTrusted(t *testing.T) {
	stored := seekable(firstText, 10)
	if open(slices.Concat(stored, stored)) != nil || open(stored[:len(stored)-1]) != nil {
		t.Error("a joined or cut file was taken for seekable")
	}
	for _, claimed := range []uint32{0, 9, 11} {
		const secondLastDecodedLength = SeekFooterBytes + 12
		binary.LittleEndian.PutUint32(stored[len(stored)-secondLastDecodedLength:], claimed)
		content := open(stored)
		if _, err := content.ReadAt(make([]byte, content.Size()), 0); !errors.Is(err, errWrongTable) {
			t.Errorf("a frame of 10 bytes that claims %d: got %v", claimed, err)
		}
	}
}
