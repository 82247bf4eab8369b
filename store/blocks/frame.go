package blocks

import (
	"fmt"
	"sync"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/blockfile"
)

// frame announces a run of packets on a stream. Their bytes follow it.
type frame struct {
	Bytes int             `cbor:"1,keyasint,omitempty"`
	Sums  []blockfile.Sum `cbor:"2,keyasint,omitempty"`
	// Seal ends a write. It is the block's trailer, which a holder must agree with.
	Seal []byte `cbor:"3,keyasint,omitempty"`
}

var (
	framePool  = sync.Pool{New: func() any { return new([frameBytes]byte) }}
	packetPool = sync.Pool{New: func() any { return new([packetBytes]byte) }}
)

// sumsFor picks the checksums of length bytes at offset from those of the block.
func sumsFor(blockSums []blockfile.Sum, offset int64, length int) []blockfile.Sum {
	return blockSums[offset/packetBytes:][:blockfile.Packets(int64(length))]
}

func wholePackets(p []byte) []byte { return p[:len(p)-len(p)%packetBytes] }

func sendFrame(stream *rpc.Stream, data []byte, sums []blockfile.Sum) error {
	if err := rpc.Send(stream, frame{Bytes: len(data), Sums: sums}); err != nil {
		return err
	}
	_, err := stream.Write(data)
	return err
}

func receiveFrame(stream *rpc.Stream) (frame, error) {
	f, err := rpc.Receive[frame](stream)
	if err != nil || f.Seal != nil {
		return frame{Seal: f.Seal}, err
	}
	if f.Bytes <= 0 || f.Bytes > frameBytes || len(f.Sums) != blockfile.Packets(int64(f.Bytes)) {
		return frame{}, fmt.Errorf("malformed frame of %d bytes and %d checksums", f.Bytes, len(f.Sums))
	}
	return f, nil
}
