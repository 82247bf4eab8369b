package shuffle

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
)

// MaxRecordBytes bounds a key and its value together, so that a block's length
// fits its header.
const MaxRecordBytes = 1 << 30

func uvarintBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

func recordBytes(key, value []byte) int {
	size := len(key) + len(value)
	if size < 0x80 {
		return size + 2
	}
	return size + uvarintBytes(len(key)) + uvarintBytes(len(value))
}

func checkRecordSize(key, value []byte) error {
	if len(key)+len(value) > MaxRecordBytes {
		return fmt.Errorf("a key and value of %d bytes are over the limit of %d", len(key)+len(value), MaxRecordBytes)
	}
	return nil
}

func appendRecord(block, key, value []byte) []byte {
	start, size := len(block), recordBytes(key, value)
	block = slices.Grow(block, size)[:start+size]
	putRecord(block[start:], key, value)
	return block
}

// putRecord fills dst, which is recordBytes long.
func putRecord(dst, key, value []byte) {
	head := 2
	if len(key)|len(value) < 0x80 {
		dst[0], dst[1] = byte(len(key)), byte(len(value))
	} else {
		head = binary.PutUvarint(dst, uint64(len(key)))
		head += binary.PutUvarint(dst[head:], uint64(len(value)))
	}
	copy(dst[head:], key)
	if len(value) > 0 {
		copy(dst[head+len(key):], value)
	}
}

// parseRecord returns where the key starts, the value starts and the record
// ends. It needs two bytes. A record that putRecord did not write may end past data.
func parseRecord(data []byte, at int) (key, value, end int) {
	keyLen, valueLen := int(data[at]), int(data[at+1])
	key = at + 2
	if keyLen|valueLen >= 0x80 {
		key, keyLen, valueLen = parseLongHeader(data, at)
	}
	return key, key + keyLen, key + keyLen + valueLen
}

func parseLongHeader(data []byte, at int) (key, keyLen, valueLen int) {
	first, n := binary.Uvarint(data[at:])
	second, m := binary.Uvarint(data[at+max(n, 0):])
	if n <= 0 || m <= 0 || max(first, second) > MaxRecordBytes {
		return len(data), 1, 0
	}
	return at + n + m, int(first), int(second)
}

// prefixBytes of a key fit in a prefix.
const prefixBytes = 7

// prefixOf packs a key's first bytes and min(length, 8) into a number that
// sorts as the key does. Keys with equal prefixes are equal, unless isCut.
func prefixOf(key []byte) uint64 {
	if cap(key) < 8 {
		return prefixOfTight(key)
	}
	// Reading past the key and masking avoids a branch on its length.
	length := uint(min(len(key), 8))
	return binary.BigEndian.Uint64(key[:8])&^(^uint64(0)>>(8*length)|0xFF) | uint64(length)
}

func prefixOfTight(key []byte) uint64 {
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(key))
}

func isCut(prefix uint64) bool { return byte(prefix) == prefixBytes+1 }
