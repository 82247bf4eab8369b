// Package rpctest turns streams into bytes and back, for fuzzing what reads them.
package rpctest

import (
	"context"
	"net"
	"testing"

	"github.com/mrnode/mrnode/gossip/fuzztest"
	"github.com/mrnode/mrnode/gossip/rpc"
)

const method rpc.StreamMethod[rpc.Empty] = "test"

func open(t testing.TB, conn net.Conn) *rpc.Stream {
	peer := rpc.NewClient(func(context.Context, rpc.Lane) (net.Conn, error) { return conn, nil })
	stream, err := method.Open(t.Context(), peer, rpc.Empty{})
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

// Record returns what send puts on the wire, and then the stream's end.
func Record(t testing.TB, send func(*rpc.Stream) error) []byte {
	conn := fuzztest.NewConn(nil)
	stream := open(t, conn)
	conn.Sent.Reset()
	if err := send(stream); err != nil {
		t.Fatal(err)
	}
	_ = stream.CloseWrite() // this connection takes every write
	return conn.Sent.Bytes()
}

// Play returns a stream that receives wire.
func Play(t testing.TB, wire []byte) *rpc.Stream { return open(t, fuzztest.NewConn(wire)) }
