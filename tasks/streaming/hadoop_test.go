package streaming

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fieldsOf(separator, options string) *keyFields {
	fields, _, err := parseKeyFields(options)
	return &keyFields{[]byte(separator), must(fields, err)}
}

// readSplit returns each record as KEY=VALUE;
func readSplit(f inputFormat, data io.ReaderAt, size, start, end int) string {
	in := must(f.open(format.Section{Name: "file", Data: data, Size: int64(size), Start: int64(start), End: int64(end)}, 0))
	defer in.close()
	var records strings.Builder
	err := in.eachRecord(discarding(&worker.Pulse{}), func(key, value []byte) { fmt.Fprintf(&records, "%s=%s;", key, value) })
	return must(records.String(), err)
}

var answerers = map[string]func(question []string) string{
	"partition": func(q []string) string {
		key := []byte(q[2])
		return fmt.Sprint(keyHash(fieldsOf(q[0], q[1]).hash).partition(key, 9973), keyHash(hashText).partition(key, 9973), keyHash(hashOffset).partition([]byte(q[3]), 9973))
	},
	"compare": func(q []string) string {
		order := fieldsOf(q[0], q[1])
		a, b := order.appendSortKey(nil, []byte(q[2])), order.appendSortKey(nil, []byte(q[3]))
		if string(order.keyOf(a)) != q[2] {
			return "the key is lost"
		}
		return strconv.Itoa(bytes.Compare(a, b))
	},
	"select": func(q []string) string {
		key, value := must(newFieldSelection(q[0], q[1])).newSelector().choose([]byte(q[2]), q[0], []byte(q[3]))
		return string(key) + "=" + string(value)
	},
	"aggregate": func(q []string) string {
		f := findFunction(newFunctions(), []byte(q[0]))
		f.reset()
		for value := range strings.SplitSeq(q[1], "\n") {
			if f.add([]byte(value)) != nil {
				return "fails"
			}
		}
		return string(f.appendResult(nil))
	},
	"read": func(q []string) string {
		f := inputFormat{skipFrom: int64(must(strconv.Atoi(q[2])))}
		if q[1] != "" {
			f.delimiter = []byte(q[1])
		}
		return readSplit(f, strings.NewReader(q[0]), len(q[0]), must(strconv.Atoi(q[3])), must(strconv.Atoi(q[4])))
	},
	"nline": func(q []string) (ranges string) {
		err := CutLines(strings.NewReader(q[0]), must(strconv.Atoi(q[1])), func(start, end int64) bool {
			ranges += fmt.Sprintf("%d-%d;", start, end)
			return true
		})
		return must(ranges, err)
	},
	"counter": func(q []string) (names string) {
		r, counters := newReporter("", nil, nil), spec.Counters{}
		r.count([]byte(q[0]))
		r.addTo(counters)
		for group, counts := range counters {
			for name := range counts {
				names += group + "," + name
			}
		}
		return names
	},
}

// The answers are those of Hadoop's own classes; see testdata/Answers.java.
func TestAnswersAreHadoops(t *testing.T) {
	text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/answers.txt.gz")))))))
	asked := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		for i, field := range fields[1:] {
			fields[1+i] = string(must(hex.DecodeString(field)))
		}
		kind, question, want := fields[0], fields[1:len(fields)-1], fields[len(fields)-1]
		asked[kind] = true
		if got := answerers[kind](question); got != want {
			t.Errorf("%s %+q: got %+q, want %+q", kind, question, got, want)
		}
	}
	if len(asked) != len(answerers) {
		t.Errorf("only these were asked: %v", asked)
	}
}
