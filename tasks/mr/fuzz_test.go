package mr

import (
	"bytes"
	"testing"
	"time"

	"github.com/mrnode/mrnode/gossip/fuzztest"
)

type fuzzKey struct {
	Name  string
	Score float64 `mr:"desc"`
	Tags  []string
	At    time.Time
	Small [2]int8
	ID    [4]byte
}

type fuzzValue struct {
	Counts map[string]uint32
	Next   *fuzzKey
	Rows   [][]int
	Data   []byte
	Last   int
}

func fuzzCell[T any](f *testing.F, role role, sound T) {
	c := newCell[T](role)
	c.held = sound
	fuzztest.Seed(f, bytes.Clone(c.encode()))
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		if !c.decodeUntrusted(data) {
			return
		}
		encoded := bytes.Clone(c.encode())
		if !c.decodeUntrusted(encoded) || !bytes.Equal(c.encode(), encoded) {
			t.Errorf("%x does not come back as it was written", encoded)
		}
		if c.decodeUntrusted(data[:len(data)-1]) {
			t.Errorf("%x passed without its last byte", data)
		}
	})
}

var soundKey = fuzzKey{"a\x00b", 1.5, []string{"x", ""}, time.Unix(1e9, 5), [2]int8{-1, 1}, [4]byte{1}}

func FuzzKeys(f *testing.F) { fuzzCell(f, asKey, soundKey) }

func FuzzValues(f *testing.F) {
	fuzzCell(f, asValue, fuzzValue{map[string]uint32{"n": 7}, &soundKey, [][]int{{1, 300}, nil}, []byte("data"), -9})
}
