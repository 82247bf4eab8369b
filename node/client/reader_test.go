package client

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/mrnode/mrnode/gossip/rpc"
)

func TestACutHandshakeIsNotTheEndOfAFile(t *testing.T) {
	peer := rpc.NewClient(func(context.Context, rpc.Lane) (net.Conn, error) { return nil, io.ErrUnexpectedEOF })
	file := &File{Info: FileInfo{Size: 10}, cursor: cursor{source: source{ctx: t.Context(), peer: peer}}}
	if _, err := file.ReadAt(make([]byte, 10), 0); !errors.Is(err, ErrNoCluster) {
		t.Errorf("got %v", err)
	}
}
