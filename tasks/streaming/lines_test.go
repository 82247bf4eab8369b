package streaming

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/worker"
)

func randomText(r *rand.Rand, pieces int, choices ...string) string {
	var text strings.Builder
	for range r.IntN(pieces + 1) {
		text.WriteString(choices[r.IntN(len(choices))])
	}
	return text.String()
}

func naiveLines(text, delimiter string) []string {
	lines := strings.Split(text, delimiter)
	if delimiter == "" {
		lines = regexp.MustCompile("\r\n|\r|\n").Split(text, -1)
	}
	if last := len(lines) - 1; last >= 0 && lines[last] == "" {
		lines = lines[:last]
	}
	return lines
}

// allLines takes the way of a script's output, which mixes blocks and single lines.
func allLines(t *testing.T, lines *lineReader) (all []string) {
	t.Helper()
	defer lines.close()
	out := &outlet{add: func(line, _ []byte) { all = append(all, string(line)) }, failure: neverFails, pulse: &worker.Pulse{}}
	if err := (&reading{}).read(lines, out); err != nil || int(out.records) != len(all) {
		t.Fatalf("%d records of %d: %v", out.records, len(all), err)
	}
	return all
}

func TestEachLineIsReadOnceAtEverySplitSize(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		delimiter := []string{"", "", "\n\n", "aba", ","}[round%5]
		text, step := randomText(r, 25, "a", "ab", "b", "\n", "\n", "\r", ","), 1
		if round < 10 {
			text, step = randomText(r, 30, "ab", "\n", "\r\n", strings.Repeat("line\n", 9_999), strings.Repeat("x", bufferBytes-1)), 150_001
		}
		f := inputFormat{skipFrom: math.MaxInt32}
		if delimiter != "" {
			f.delimiter = []byte(delimiter)
		}
		want := naiveLines(text, delimiter)
		for size := step; size <= len(text); size += 3 * step {
			var got []string
			for start := 0; start < len(text); start += size {
				section := format.Section{Data: strings.NewReader(text), Size: int64(len(text)), Start: int64(start), End: int64(min(len(text), start+size))}
				got = append(got, allLines(t, must(f.open(section, 0)).lineReader)...)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%.200q by %q in splits of %d: got %.200q", text, delimiter, size, got)
			}
		}
	}
}

func TestLinesDoNotDependOnHowAPipeDeliversThem(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		text := randomText(r, 20, "a", "\x00", "\n", "\r")
		for _, source := range []io.Reader{iotest.OneByteReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(text))} {
			if got := allLines(t, newLineReader(source, 0)); !slices.Equal(got, naiveLines(text, "")) {
				t.Fatalf("%q: got %q", text, got)
			}
		}
	}
}

func TestLongLinesTakeBoundedMemory(t *testing.T) {
	text := "a\n" + strings.Repeat("x", 20*bufferBytes) + "\nb\n"
	for name, c := range map[string]struct {
		prepare func(*lineReader)
		want    string
	}{
		"refused": {func(*lineReader) {}, "a"},
		"skipped": {func(r *lineReader) { r.skipFrom = 100 }, "ab"},
		"cut":     {func(r *lineReader) { r.cutsLong = true }, strings.ReplaceAll(text, "\n", "")},
	} {
		lines := newLineReader(strings.NewReader(text), 1000)
		c.prepare(lines)
		var got []byte
		for line, ok := lines.next(); ok; line, ok = lines.next() {
			got = append(got, line...)
		}
		if string(got) != c.want || len(lines.buffer) > bufferBytes || (lines.err != nil) != (name == "refused") {
			t.Errorf("%s: %d bytes through a buffer of %d: %v", name, len(got), len(lines.buffer), lines.err)
		}
	}
}

func TestRecordsCostNoAllocation(t *testing.T) {
	text := bytes.Repeat([]byte("word\t-12.50\tvalue\n"), 50_000)
	order := fieldsOf("\t", "-k2,2nr -k1,1")
	var line []byte
	out := &outlet{failure: neverFails, pulse: &worker.Pulse{}, add: order.sorting(func(key, value []byte) {
		order.hash(order.keyOf(key))
		line = (&writing{}).appendLine(line[:0], key, value)
	})}
	counters := newReporter("", nil, nil)
	allocations := testing.AllocsPerRun(3, func() {
		lines := newLineReader(bytes.NewReader(text), 0)
		defer lines.close()
		_ = (&reading{[]byte("\t"), 2}).read(lines, out)
		for range 1000 {
			counters.count([]byte("group,name,12"))
		}
	})
	if allocations > 20 || out.records != 4*50_000 {
		t.Errorf("%v allocations for %d records", allocations, out.records)
	}
}
