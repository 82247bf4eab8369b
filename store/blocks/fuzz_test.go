package blocks

import (
	"bytes"
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/mrnode/mrnode/gossip/fuzztest"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/gossip/rpc/rpctest"
	"github.com/mrnode/mrnode/store/blockfile"
)

func FuzzFrames(f *testing.F) {
	id, block := testID(1), noise[:100]
	fuzztest.Seed(f, rpctest.Record(f, func(s *rpc.Stream) error {
		return cmp.Or(sendFrame(s, block, blockfile.AppendSums(nil, id, 0, block)), rpc.Send(s, frame{Seal: []byte("seal")}))
	}))
	for _, claim := range []frame{{Bytes: -1}, {Bytes: 1 << 40}, {Bytes: frameBytes, Sums: []blockfile.Sum{1}}} {
		f.Add(rpctest.Record(f, func(s *rpc.Stream) error { return rpc.Send(s, claim) }))
	}
	buffer := make([]byte, packetBytes)
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		r := &remoteSource{
			service: &Service{config: Config{StallTimeout: time.Hour}}, id: id,
			ctx: context.Background(), stream: rpctest.Play(t, data), watchdog: time.NewTimer(time.Hour),
		}
		var read []byte
		for err := error(nil); err == nil; {
			var n int
			n, err = r.readPackets(buffer)
			read = append(read, buffer[:n]...)
		}
		if len(read) > 0 && !bytes.Equal(read, block) {
			t.Errorf("passed on %d bytes that are not the block's", len(read))
		}
	})
}
