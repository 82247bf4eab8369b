package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
		var fencedID atomic.Uint64
		api.FenceWrite.Handle(&mux, func(_ context.Context, id uint64) (rpc.Empty, error) {
			fencedID.Store(id)
			return rpc.Empty{}, nil
		})
		api.Put.Handle(&mux, func(_ context.Context, request api.PutRequest, stream *rpc.Stream) error {
			_ = rpc.Send(stream, rpc.Empty{})
			size, _ := io.Copy(io.Discard, stream)
			if firstSize.CompareAndSwap(0, size) {
				firstID.Store(request.Options.WriteID)
				return stream.Close()
			}
			if size != firstSize.Load() || request.Options.WriteID != firstID.Load() || fencedID.Load() != firstID.Load() {
				t.Errorf("%s: the repeat differs, or has no fence: %d bytes, %+v", name, size, request)
			}
			return c.second
		})
		if err := fakeNode(t, &mux).Upload(t.Context(), "/f", c.source, PutOptions{}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAWriteIsNotRepeatedOnceItsReceiptMayHaveExpired(t *testing.T) {
	var mux rpc.Mux
	api.FenceWrite.Handle(&mux, func(context.Context, uint64) (rpc.Empty, error) { return rpc.Empty{}, nil })
	attempts := 0
	err := fakeNode(t, &mux).persistPut(t.Context(), 1, always, func() (time.Time, error) {
		attempts++
		return time.Now().Add(-api.RepeatWithin - time.Second), rpc.ErrLost
	})
	if attempts != 1 || !errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("%d attempts ended with %v", attempts, err)
	}
}
