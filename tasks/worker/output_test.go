package worker

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/tasks/spec"
)

// newTestOutput returns an attempt's files, and what its node has received of them.
func newTestOutput(t *testing.T, codec string) (*outputFiles, map[string][]byte) {
	window, stored := make([]byte, WindowBytes), map[string][]byte{}
	var open []byte
	mux := &rpc.Mux{}
	StoreOutput.Handle(mux, func(_ context.Context, chunk OutputChunk) (rpc.Empty, error) {
		if open = append(open, window[chunk.Span.Offset:][:chunk.Span.Length]...); chunk.IsLast {
			stored[chunk.Name], open = open, nil
		}
		return rpc.Empty{}, nil
	})
	a := &attempt{worker: &worker{node: mux.InProcess(t.Context()), window: window}, ctx: t.Context(), result: Result{Counters: spec.Counters{}}}
	a.Dir, a.MemoryBytes, a.Job.Settings.OutputCodec = t.TempDir(), 16<<20, codec
	return a.newOutputFiles(), stored
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestInterleavedFilesArriveWholeInBoundedMemory(t *testing.T) {
	for seed, test := range []struct {
		names, writes, largest int
		codec                  string
	}{
		{1, 3000, 2000, "none"},
		{3, 30, 1_500_000, "none"},
		{spec.MaxTaskFiles, 200_000, 100, "none"},
		{20, 3000, 2000, "gzip"},
	} {
		r, source := rand.New(rand.NewPCG(uint64(seed), 0)), rand.NewChaCha8([32]byte{})
		outputs, stored := newTestOutput(t, test.codec)
		files, want := make([]OutputFile, test.names), make([][]byte, test.names)
		for i := range files {
			files[i] = must(outputs.create(fmt.Sprintf("n=%d/part", i), WithOutputCodec))
		}
		for range test.writes {
			i, record := r.IntN(1+r.IntN(test.names)), make([]byte, r.IntN(test.largest))
			must(source.Read(record))
			want[i] = append(want[i], record...)
			if r.IntN(2) == 0 {
				record = append(files[i].AvailableBuffer(), record...)
			}
			must(files[i].Write(record))
		}
		buffered := 0
		for _, file := range outputs.spool.files {
			buffered += cap(file.buffer)
		}
		if buffered > outputs.spool.budgetBytes || test.names > 1 && len(outputs.spool.heads) < 2 {
			t.Errorf("%+v: %d bytes are buffered, after %d runs", test, buffered, len(outputs.spool.heads))
		}
		if err := outputs.finish(nil); err != nil || len(stored) != test.names {
			t.Fatalf("%+v: %d files, %v", test, len(stored), err)
		}
		for i := range files {
			got := stored[fmt.Sprintf("n=%d/part", i)]
			if test.codec == "gzip" {
				got = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(stored[fmt.Sprintf("n=%d/part.gz", i)])))))
			}
			if !bytes.Equal(got, want[i]) {
				t.Fatalf("%+v: file %d has %d bytes, and not the %d written", test, i, len(got), len(want[i]))
			}
		}
		if left := must(os.ReadDir(outputs.attempt.Dir)); len(left) > 0 {
			t.Errorf("%+v left %v", test, left)
		}
	}
}

func TestFilesInTurnNeverWaitInScratchAndStayClosed(t *testing.T) {
	outputs, stored := newTestOutput(t, "gzip")
	var closed []OutputFile
	for i, packing := range []Packing{Verbatim, WithOutputCodec, Verbatim} {
		file := must(outputs.create(fmt.Sprint(i), packing))
		must(fmt.Fprint(file, i))
		if err := errors.Join(file.Close(), file.Close()); err != nil {
			t.Fatal(err)
		}
		closed = append(closed, file)
	}
	must(outputs.create("last", Verbatim))
	for i, file := range closed {
		if _, err := file.Write([]byte("x")); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("a write to closed file %d: %v", i, err)
		}
	}
	if err := outputs.finish(nil); err != nil || len(outputs.spool.files) > 0 || len(stored) != 4 || string(stored["2"]) != "2" || len(stored["last"]) > 0 {
		t.Errorf("got %q, %v", stored, err)
	}
}

func TestBadAndTooManyNamesAreRefused(t *testing.T) {
	outputs, _ := newTestOutput(t, "none")
	for i := range spec.MaxTaskFiles {
		must(outputs.create(fmt.Sprint(i), Verbatim))
	}
	for name, want := range map[string]string{"7": "already made", "../up": `".."`, "more": "may write 10000 output files"} {
		if _, err := outputs.create(name, Verbatim); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
