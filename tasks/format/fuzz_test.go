package format

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/gossip/fuzztest"
)

const fuzzRecordBytes = 1 << 10

// recordsOf reads data in sections that start at the given offsets.
func recordsOf(data []byte, open func(Section) (next func() (string, bool), err func() error), starts ...int) (records []string, err error) {
	for i, start := range starts {
		end := append(starts, len(data))[i+1]
		next, failure := open(Section{Name: "f", Data: bytes.NewReader(data), Size: int64(len(data)), Start: int64(start), End: int64(end)})
		for record, ok := next(); ok; record, ok = next() {
			records = append(records, strings.Clone(record))
		}
		if err := failure(); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// fuzzCuts demands that a file cut in two gives the records of the whole, or an error.
func fuzzCuts(f *testing.F, sound string, open func(Section) (func() (string, bool), func() error)) {
	if records, err := recordsOf([]byte(sound), open, 0); len(records) < 3 {
		f.Fatalf("the sound sample gave %q: %v", records, err)
	}
	fuzztest.Seed(f, []byte(sound))
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		if len(data) < 2 {
			return
		}
		whole, wholeErr := recordsOf(data, open, 0)
		halves, err := recordsOf(data, open, 0, len(data)/2)
		if err == nil && (wholeErr != nil || !slices.Equal(whole, halves)) {
			t.Errorf("the halves gave %q, and the whole %q (%v)", halves, whole, wholeErr)
		}
	})
}

func FuzzLines(f *testing.F) {
	fuzzCuts(f, "\ufeffone\r\ntwo\rthree\n\nfour", func(s Section) (func() (string, bool), func() error) {
		lines := NewLines(s, fuzzRecordBytes)
		return lines.Next, lines.Err
	})
}

func FuzzCSV(f *testing.F) {
	fuzzCuts(f, "name,n\r\n\"a \"\"b\"\"\nc\",1\nd,2\n\"\",3", func(s Section) (func() (string, bool), func() error) {
		rows := NewCSV(s, fuzzRecordBytes, CSVOptions{Columns: []string{"name", "n"}})
		return func() (string, bool) {
			row, ok := rows.Next()
			return strings.Join(row, "\x00"), ok
		}, rows.Err
	})
}
