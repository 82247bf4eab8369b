package blocks

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
)

// Reader reads a range of one block, from whichever replica is sound. It is for
// one goroutine; the end of its context interrupts it.
type Reader struct {
	service     *Service
	ctx         context.Context
	id          ID
	offset, end int64
	err         error

	// order starts with the node in use. One that fails goes to the back, as its
	// other packets may yet be needed.
	order  []placement.NodeID
	source source
	// productive means that source has given bytes.
	productive bool
	// failures are those since the last byte. The read ends when everyone has one.
	failures []nodeError

	// packet serves reads of less than a packet, and unread is what is left of it.
	packet *[packetBytes]byte
	unread []byte
}

// Read returns a reader of exactly length bytes from offset. It must be closed.
func (s *Service) Read(ctx context.Context, id ID, offset, length int64) *Reader {
	r := &Reader{service: s, ctx: ctx, id: id, offset: offset, end: offset + length}
	if offset < 0 || r.end < offset {
		r.err = outOfRange(id, offset, r.end)
	}
	return r
}

// Read returns only checked bytes. Whole packets go straight into p.
func (r *Reader) Read(p []byte) (int, error) {
	switch {
	case r.err != nil:
		return 0, r.err
	case r.offset == r.end:
		return 0, io.EOF
	case len(p) == 0:
		return 0, nil
	}
	p = p[:min(int64(len(p)), r.end-r.offset)]
	var n int
	if r.offset%packetBytes == 0 && len(p) >= packetBytes {
		n, r.err = r.readPackets(wholePackets(p))
	} else {
		n, r.err = r.readPart(p)
	}
	r.offset += int64(n)
	return n, r.err
}

func (r *Reader) readPart(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.packet == nil {
			r.packet = packetPool.Get().(*[packetBytes]byte)
		}
		n, err := r.readPackets(r.packet[:])
		if err != nil {
			return 0, err
		}
		r.unread = r.packet[min(int64(n), r.offset%packetBytes):n]
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// readPackets reads from the packet that holds r.offset on, changing replicas as needed.
func (r *Reader) readPackets(p []byte) (int, error) {
	if r.order == nil {
		r.order = r.service.survey().readOrder(r.id)
		if i := slices.Index(r.order, fsys.Doubted(r.ctx)); i > 0 {
			r.order = slices.Concat(r.order[:i], r.order[i+1:], r.order[i:i+1])
		}
	}
	for len(r.failures) < len(r.order) {
		if r.ctx.Err() != nil {
			return 0, context.Cause(r.ctx)
		}
		var n int
		var err error
		if r.source == nil {
			r.source, err = r.service.openSource(r.ctx, r.order[0], readRequest{r.id, r.offset - r.offset%packetBytes, r.end})
		}
		if err == nil {
			n, err = r.source.readPackets(p)
		}
		if errors.Is(err, fs.ErrInvalid) {
			return 0, err
		}
		if n > 0 {
			r.productive, r.failures = true, nil
		}
		if err != nil {
			r.moveOn(err)
		}
		if n > 0 {
			return n, nil
		}
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return 0, r.service.survey().unreadable(r.id, r.failures)
}

func (r *Reader) moveOn(cause error) {
	// A source that was working gets another turn: perhaps only its connection broke.
	if !r.productive {
		r.failures = append(r.failures, nodeError{r.order[0], cause})
	}
	r.closeSource()
	r.order = append(r.order[1:], r.order[0])
}

func (r *Reader) closeSource() {
	if r.source != nil {
		r.source.close()
	}
	r.source, r.productive = nil, false
}

// WriteTo makes io.Copy use large pieces.
func (r *Reader) WriteTo(w io.Writer) (int64, error) {
	buffer := framePool.Get().(*[frameBytes]byte)
	defer framePool.Put(buffer)
	// The wrappers hide the methods by which CopyBuffer would bypass the buffer.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}

// Close frees the reader.
func (r *Reader) Close() error {
	r.closeSource()
	if r.packet != nil {
		packetPool.Put(r.packet)
	}
	r.packet, r.unread, r.err = nil, nil, fs.ErrClosed
	return nil
}
