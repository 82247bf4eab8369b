// Package codec compresses the blocks of map output.
package codec

import (
	"errors"
	"fmt"

	"github.com/golang/snappy"
)

// Codec is a way to store a block. Its number is part of the block's header.
type Codec uint8

// The codecs.
const (
	None Codec = iota
	Snappy
)

// Parse returns the codec of that name.
func Parse(name string) (Codec, error) {
	switch name {
	case "none":
		return None, nil
	case "snappy":
		return Snappy, nil
	}
	return None, fmt.Errorf("unknown codec %q: use snappy or none", name)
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
	if c == Snappy {
		if n := len(snappy.Encode(dst, raw)); n < len(raw) {
			return n, Snappy
		}
	}
	return copy(dst, raw), None
}

var errWrongLength = errors.New("wrong decoded length")

// Decode returns the rawLen bytes that stored holds. It may return stored
// itself, or use *scratch, which it grows as needed.
func (c Codec) Decode(scratch *[]byte, stored []byte, rawLen int) ([]byte, error) {
	switch c {
	case None:
		if len(stored) != rawLen {
			return nil, errWrongLength
		}
		return stored, nil
	case Snappy:
		if n, err := snappy.DecodedLen(stored); err != nil || n != rawLen {
			return nil, errWrongLength
		}
		raw, err := snappy.Decode((*scratch)[:cap(*scratch)], stored)
		*scratch = raw
		return raw, err
	}
	return nil, fmt.Errorf("unknown codec %d", c)
}
