// Package codec compresses the blocks of map output.
package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/golang/snappy"
)

// Codec is a way to store a block. Its number is part of the block's header.
type Codec uint8

// The codecs.
const (
	None Codec = iota
	Snappy
	Gzip
	Zstd
)

// Names lists the codecs in the order of their numbers.
func Names() []string { return []string{"none", "snappy", "gzip", "zstd"} }

// Parse returns the codec of that name.
func Parse(name string) (Codec, error) {
	if number := slices.Index(Names(), name); number >= 0 {
		return Codec(number), nil
	}
	return None, fmt.Errorf("unknown codec %q: use one of %s", name, strings.Join(Names(), ", "))
}

// MaxEncodedLen is the room that Encode may need for rawLen bytes.
func (c Codec) MaxEncodedLen(rawLen int) int {
	if c == Snappy {
		return snappy.MaxEncodedLen(rawLen)
	}
	return rawLen
}

// Encode writes raw to dst and returns its length there and the codec that it
// used: None, if compressing did not pay.
func (c Codec) Encode(dst, raw []byte) (int, Codec) {
	// What outgrows dst lands elsewhere, and is then too long to be used.
	encoded := raw
	switch c {
	case Snappy:
		encoded = snappy.Encode(dst, raw)
	case Gzip:
		encoded = appendGzip(dst[:0], raw)
	case Zstd:
		encoded = appendZstd(dst[:0], raw)
	}
	if len(encoded) >= len(raw) {
		return copy(dst, raw), None
	}
	if &encoded[0] != &dst[0] {
		copy(dst, encoded)
	}
	return len(encoded), c
}

// maxRatios is the most that each format can shrink anything.
var maxRatios = [...]int{None: 1, Snappy: 22, Gzip: 1032, Zstd: 1 << 15}

var errWrongLength = errors.New("wrong decoded length")

// Decode returns the rawLen bytes that stored holds. It may return stored
// itself, or use *scratch, which it grows as needed. Each encoding repeats the
// length, so a damaged rawLen costs no memory.
func (c Codec) Decode(scratch *[]byte, stored []byte, rawLen int) ([]byte, error) {
	if c.decodedLen(stored) != rawLen || rawLen > len(stored)*maxRatios[c] {
		return nil, errWrongLength
	}
	if c == None {
		return stored, nil
	}
	*scratch = slices.Grow((*scratch)[:0], rawLen+zstdSlackBytes)[:rawLen]
	switch c {
	case Gzip:
		return *scratch, decodeGzip(*scratch, stored)
	case Zstd:
		return decodeZstd(*scratch, stored)
	}
	return snappy.Decode(*scratch, stored)
}

// decodedLen returns -1 if stored does not say.
func (c Codec) decodedLen(stored []byte) int {
	switch c {
	case None:
		return len(stored)
	case Snappy:
		if n, err := snappy.DecodedLen(stored); err == nil {
			return n
		}
	case Gzip:
		return gzipDecodedLen(stored)
	case Zstd:
		return zstdDecodedLen(stored)
	}
	return -1
}
