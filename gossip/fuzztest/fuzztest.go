// Package fuzztest holds every decoder to one rule: whatever its input, it does
// not crash, and it allocates in proportion to the bytes that it was given,
// never to a length that they claim.
package fuzztest

import (
	"bytes"
	"io"
	"net"
	"runtime/metrics"
	"slices"
	"testing"
	"time"
)

const (
	// fixedBytes covers buffers of a fixed size, and the runtime's coarse counting.
	fixedBytes = 4 << 20
	// expansion is the size of the largest struct that one byte of CBOR can stand for.
	expansion = 512
	// edgeBytes at each end of a sample hold its headers and footers.
	edgeBytes = 48
)

// Seed adds a sound sample, and for each place near its ends one copy that is
// cut there and one with the largest length there.
func Seed(f *testing.F, sound []byte) {
	f.Add(sound)
	for at := range sound {
		if at < edgeBytes || at >= len(sound)-edgeBytes {
			swollen := slices.Clone(sound)
			copy(swollen[at:], "\xff\xff\xff\x03")
			f.Add(swollen)
			f.Add(sound[:at])
		}
	}
}

// Run fuzzes decode, and fails it for allocating out of proportion.
func Run(f *testing.F, decode func(t *testing.T, data []byte)) { RunWithin(f, 0, decode) }

// RunWithin is Run for a decoder that believes a length up to a stated limit.
func RunWithin(f *testing.F, limitBytes uint64, decode func(t *testing.T, data []byte)) {
	f.Fuzz(func(t *testing.T, data []byte) {
		before := allocatedBytes()
		decode(t, data)
		if used := allocatedBytes() - before; used > limitBytes+fixedBytes+expansion*uint64(len(data)) {
			t.Fatalf("%d bytes of input took %d bytes of memory", len(data), used)
		}
	})
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Conn is a connection whose peer sends fixed bytes and hangs up.
type Conn struct {
	net.Conn
	peer io.Reader
	// Sent is what was written to the peer.
	Sent bytes.Buffer
}

// NewConn returns a connection that delivers data.
func NewConn(data []byte) *Conn { return &Conn{peer: bytes.NewReader(data)} }

func (c *Conn) Read(p []byte) (int, error)  { return c.peer.Read(p) }
func (c *Conn) Write(p []byte) (int, error) { return c.Sent.Write(p) }
func (*Conn) Close() error                  { return nil }
func (*Conn) SetDeadline(time.Time) error   { return nil }
