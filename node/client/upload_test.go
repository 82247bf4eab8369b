package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

func TestAnUploadWhoseAnswerWasLost(t *testing.T) {
	piped := func(size int) io.Reader { return io.MultiReader(strings.NewReader(strings.Repeat("x", size))) }
	for name, c := range map[string]struct {
		source       io.Reader
		second, want error
	}{
		"is repeated":                          {source: strings.NewReader("content")},
		"is repeated from memory":              {source: piped(3 << 20)},
		"stays in doubt if it is then refused": {source: piped(1), second: fs.ErrExist, want: ErrOutcomeUnknown},
		"stays in doubt if it is too long":     {source: piped(maxReplayBytes + 1), want: ErrOutcomeUnknown},
	} {
		var mux rpc.Mux
		var firstID atomic.Uint64
		var firstSize atomic.Int64
		api.Put.Handle(&mux, func(_ context.Context, request api.PutRequest, stream *rpc.Stream) error {
			_ = rpc.Send(stream, rpc.Empty{})
			size, _ := io.Copy(io.Discard, stream)
			if firstSize.CompareAndSwap(0, size) {
				firstID.Store(request.Options.WriteID)
				return stream.Close()
			}
			if size != firstSize.Load() || request.Options.WriteID != firstID.Load() {
				t.Errorf("%s: the repeat differs: %d bytes, %+v", name, size, request)
			}
			return c.second
		})
		if err := fakeNode(t, &mux).Upload(t.Context(), "/f", c.source, PutOptions{}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
