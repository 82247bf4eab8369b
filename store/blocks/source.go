package blocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/blockfile"
)

const readMethod rpc.StreamMethod[readRequest] = "blocks.read"

// readRequest asks for the packets from Offset, where one starts, to the one
// that holds the byte before End.
type readRequest struct {
	Block  ID    `cbor:"1,keyasint"`
	Offset int64 `cbor:"2,keyasint,omitempty"`
	End    int64 `cbor:"3,keyasint,omitempty"`
}

func outOfRange(id ID, offset, end int64) error {
	return fmt.Errorf("block %s has no bytes %d to %d: %w", id, offset, end, fs.ErrInvalid)
}

// source gives one replica's packets in order.
type source interface {
	// readPackets fills some of p, whose length is a multiple of the packet size,
	// with checked packets. They may come with an error; zero bytes always do.
	readPackets(p []byte) (int, error)
	close()
}

func (s *Service) openSource(ctx context.Context, node placement.NodeID, request readRequest) (source, error) {
	if node == s.self {
		local, err := s.openLocalSource(request)
		if err != nil {
			return nil, err
		}
		return local, nil
	}
	r := &remoteSource{service: s, id: request.Block, offset: request.Offset}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.watchdog = time.AfterFunc(s.config.StallTimeout, func() { r.cancel(s.stalled()) })
	defer r.watchdog.Stop()
	var err error
	if r.stream, err = readMethod.Open(r.ctx, s.config.Network.Peer(node), request); err != nil {
		defer r.close()
		return nil, cmp.Or(context.Cause(r.ctx), err)
	}
	return r, nil
}

type localSource struct {
	*replica
	service     *Service
	id          ID
	offset, end int64
}

func (s *Service) openLocalSource(request readRequest) (*localSource, error) {
	held, err := s.openReplica(request.Block)
	if err != nil {
		return nil, err
	}
	if request.Offset < 0 || request.Offset%packetBytes != 0 || request.Offset >= request.End || request.End > held.Size() {
		held.close()
		return nil, outOfRange(request.Block, request.Offset, request.End)
	}
	end := min(held.Size(), int64(blockfile.Packets(request.End))*packetBytes)
	return &localSource{replica: held, service: s, id: request.Block, offset: request.Offset, end: end}, nil
}

func (l *localSource) readPackets(p []byte) (int, error) {
	n, err := l.ReadAt(p[:min(int64(len(p)), l.end-l.offset)], l.offset)
	l.offset += int64(n)
	return n, l.service.noteDamage(l.id, err)
}

// serveRead checks what it sends, so that a holder learns of its own damage.
func (s *Service) serveRead(_ context.Context, request readRequest, stream *rpc.Stream) error {
	local, err := s.openLocalSource(request)
	if err != nil {
		return err
	}
	defer local.close()
	buffer := framePool.Get().(*[frameBytes]byte)
	defer framePool.Put(buffer)
	for err == nil && local.offset < local.end {
		var n int
		offset := local.offset
		if n, err = local.readPackets(buffer[:]); n > 0 {
			err = cmp.Or(sendFrame(stream, buffer[:n], sumsFor(local.Sums(), offset, n)), err)
		}
	}
	return err
}

type remoteSource struct {
	service *Service
	id      ID
	offset  int64
	// frame is what is left of the one being received.
	frame frame

	ctx    context.Context
	cancel context.CancelCauseFunc
	stream *rpc.Stream
	// watchdog runs only while the reader waits: a slow consumer is no stall.
	watchdog *time.Timer
}

func (r *remoteSource) readPackets(p []byte) (int, error) {
	r.watchdog.Reset(r.service.config.StallTimeout)
	defer r.watchdog.Stop()
	var err error
	if r.frame.Bytes == 0 {
		r.frame, err = receiveFrame(r.stream)
	}
	p = p[:min(len(p), r.frame.Bytes)]
	for got := 0; err == nil && got < len(p); {
		var n int
		n, err = r.stream.Read(p[got:])
		got += n
		r.watchdog.Reset(r.service.config.StallTimeout) // nor is a slow network
	}
	if errors.Is(err, io.EOF) || err == nil && len(p) == 0 {
		err = fmt.Errorf("block %s ended early, at byte %d", r.id, r.offset)
	}
	if err != nil {
		return 0, cmp.Or(context.Cause(r.ctx), err)
	}
	n, err := blockfile.Check(r.id, r.offset, p, r.frame.Sums)
	r.offset += int64(n)
	r.frame = frame{Bytes: r.frame.Bytes - n, Sums: r.frame.Sums[blockfile.Packets(int64(n)):]}
	return n, err
}

func (r *remoteSource) close() { r.cancel(nil) }
