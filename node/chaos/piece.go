package chaos

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/mrnode/mrnode/node/client"
)

// piece is the bytes of one write. They start with its number and follow from it,
// so whatever is read can be checked with nothing remembered.
type piece uint64

const (
	pieceHeaderBytes = 8
	// blockBytes gives a large piece two blocks. Up to 64 KiB a block lies in the
	// node's database, and beyond that in a file, so the sizes fall on both sides.
	blockBytes = 128 << 10
	// trickled marks a long piece that is sent slowly as one block, so that faults
	// meet a chain of holders in the middle of a write.
	trickled piece = 1 << 32
)

func (p piece) size() int {
	random := rand.New(rand.NewPCG(uint64(p), 0))
	if p&trickled != 0 {
		return 1<<20 + random.IntN(1<<19)
	}
	if random.IntN(3) == 0 {
		return 60<<10 + random.IntN(160<<10)
	}
	return pieceHeaderBytes + random.IntN(4<<10)
}

func (p piece) bytes() []byte {
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], uint64(p))
	data := make([]byte, p.size())
	_, _ = rand.NewChaCha8(key).Read(data[copy(data, key[:pieceHeaderBytes]):])
	return data
}

// piecesIn fails unless data is a series of whole, sound pieces.
func piecesIn(data []byte) (pieces []piece, _ error) {
	for rest := data; len(rest) > 0 || len(pieces) == 0; {
		if len(rest) < pieceHeaderBytes {
			return nil, fmt.Errorf("its %d bytes end within a write", len(data))
		}
		next := piece(binary.BigEndian.Uint64(rest))
		after, isSound := bytes.CutPrefix(rest, next.bytes())
		if !isSound {
			return nil, fmt.Errorf("of its %d bytes, those from %d on are not what write %d wrote", len(data), len(data)-len(rest), next)
		}
		pieces, rest = append(pieces, next), after
	}
	return pieces, nil
}

func (p piece) upload(ctx context.Context, through *member, path string, options client.PutOptions) error {
	if p&trickled != 0 {
		return through.client.Upload(ctx, path, trickle{bytes.NewReader(p.bytes())}, options)
	}
	options.BlockBytes = blockBytes
	return through.client.Upload(ctx, path, bytes.NewReader(p.bytes()), options)
}

type trickle struct{ source io.Reader }

func (t trickle) Read(p []byte) (int, error) {
	time.Sleep(60 * time.Millisecond)
	return t.source.Read(p[:min(len(p), 64<<10)])
}

// errBrokenOff hides why a read ended early: that a file is gone by then says
// nothing of the moment at which it was opened.
var errBrokenOff = errors.New("the read broke off")

func readFile(ctx context.Context, through *member, path string) ([]byte, error) {
	file, err := through.client.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", errBrokenOff, err.Error())
	}
	return data, nil
}

// readPieces counts bytes that nobody wrote as a violation.
func (r *run) readPieces(ctx context.Context, through *member, path string) ([]piece, error) {
	data, err := readFile(ctx, through, path)
	if err != nil {
		return nil, err
	}
	pieces, err := piecesIn(data)
	if err != nil {
		r.violate(Files, "%s reads wrongly through %s: %v", path, through.Name, err)
	}
	return pieces, err
}

func list(ctx context.Context, through *member, dir string) (map[string]client.FileInfo, error) {
	byPath := map[string]client.FileInfo{}
	for info, err := range through.client.List(ctx, dir) {
		if err != nil {
			return nil, err
		}
		byPath[info.Path] = info
	}
	return byPath, nil
}

// isInDoubt reports whether a change may have happened in spite of its error. Any
// other error is the cluster's word that it has not, and never will.
func isInDoubt(err error) bool { return errors.Is(err, client.ErrOutcomeUnknown) }

// ask runs one request of a client, which must be answered in the end, if only by a refusal.
func (r *run) ask(through *member, what string, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	began := r.now()
	err := request(ctx)
	if r.record(began, through, what, err); ctx.Err() != nil {
		r.violate(Availability, "%s through %s got no answer in %v", what, through.Name, patience)
	}
	return err
}
