// Package blockfile is the format of one replica: its bytes and their checksums.
//
// The data comes first and is contiguous, so a read needs no unpacking:
//
//	+------+-----------------------+-----------+
//	| data | checksum 8 per packet | footer 44 |
//	+------+-----------------------+-----------+
//
// A packet is 64 KiB of data; the last may be shorter. Its checksum is the xxhash
// of its bytes XOR the xxhash of the block's id and its offset, so a sound packet
// fails in any other place. The writer computes each checksum once, and the same
// value travels to every holder and every reader.
//
// Numbers are little-endian. Every version of the format ends with this footer:
//
//	+------------+---------+--------------+-----------+--------+--------------------+
//	| content 16 | index 4 | data bytes 8 | version 4 | "MRBK" | xxhash of the 36 8 |
//	+------------+---------+--------------+-----------+--------+--------------------+
package blockfile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/gossip/rpc"
)

const (
	// PacketBytes is the unit of checking: small enough that a short read wastes
	// little, and large enough that checksums take 0.01% of the space.
	PacketBytes = 64 << 10
	// MaxBytes bounds a block, and with it the checksums held in memory (2 MiB).
	MaxBytes int64 = 16 << 30

	version     = 1
	magic       = "MRBK"
	sumBytes    = 8
	footerBytes = 44
)

const (
	// ErrCorrupt means that bytes are not the ones that were written.
	ErrCorrupt rpc.Kind = "corrupt replica"
	// ErrNewer means that a replica is sound, but in a later version of the format.
	ErrNewer rpc.Kind = "replica in a newer format"
)

// ID names a block: the content that it belongs to, and its place there.
type ID struct {
	Content [16]byte `cbor:"1,keyasint"`
	Index   uint32   `cbor:"2,keyasint,omitempty"`
}

func (id ID) String() string { return fmt.Sprintf("%x-%d", id.Content[:], id.Index) }

func (id ID) appendTo(b []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(b, id.Content[:]...), id.Index)
}

// Sum is the checksum of one packet.
type Sum uint64

// Packets returns how many packets it takes to hold size bytes.
func Packets(size int64) int { return int((size + PacketBytes - 1) / PacketBytes) }

func sumOf(id ID, offset int64, packet []byte) Sum {
	var place [28]byte
	return Sum(xxhash.Sum64(packet) ^ xxhash.Sum64(binary.LittleEndian.AppendUint64(id.appendTo(place[:0]), uint64(offset))))
}

// AppendSums appends the checksums of data, which starts at a packet's offset.
func AppendSums(sums []Sum, id ID, offset int64, data []byte) []Sum {
	for packet := range slices.Chunk(data, PacketBytes) {
		sums = append(sums, sumOf(id, offset, packet))
		offset += PacketBytes
	}
	return sums
}

// Check compares data, which starts at a packet's offset, with the checksums
// from that packet on. It returns how many bytes precede the first bad packet.
func Check(id ID, offset int64, data []byte, sums []Sum) (int, error) {
	good := 0
	for packet := range slices.Chunk(data, PacketBytes) {
		at := offset + int64(good)
		if len(sums) == 0 || sums[0] != sumOf(id, at, packet) {
			return good, ErrCorrupt.Errorf("block %s has a bad checksum at byte %d", id, at)
		}
		good, sums = good+len(packet), sums[1:]
	}
	return good, nil
}

// AppendTrailer appends what follows a block's data.
func AppendTrailer(b []byte, id ID, size int64, sums []Sum) []byte {
	b = slices.Grow(b, len(sums)*sumBytes+footerBytes)
	for _, sum := range sums {
		b = binary.LittleEndian.AppendUint64(b, uint64(sum))
	}
	footer := len(b)
	b = binary.LittleEndian.AppendUint64(id.appendTo(b), uint64(size))
	b = append(binary.LittleEndian.AppendUint32(b, version), magic...)
	return binary.LittleEndian.AppendUint64(b, xxhash.Sum64(b[footer:]))
}

func encodedBytes(size int64) int64 { return size + int64(Packets(size))*sumBytes + footerBytes }

// parseFooter believes a size only if it accounts for the replica's length exactly.
func parseFooter(footer []byte, length int64) (id ID, size int64, err error) {
	if string(footer[32:36]) != magic || binary.LittleEndian.Uint64(footer[36:]) != xxhash.Sum64(footer[:36]) {
		return id, 0, ErrCorrupt.Errorf("the replica is cut short or its footer is damaged")
	}
	id = ID{Content: [16]byte(footer), Index: binary.LittleEndian.Uint32(footer[16:])}
	if found := binary.LittleEndian.Uint32(footer[28:]); found > version {
		return id, 0, ErrNewer.Errorf("block %s is in format %d and this mrnode reads up to %d; upgrade it", id, found, version)
	}
	size = int64(binary.LittleEndian.Uint64(footer[20:]))
	if size < 0 || size > MaxBytes || encodedBytes(size) != length {
		return id, 0, ErrCorrupt.Errorf("block %s claims %d bytes of data in a replica of %d bytes", id, size, length)
	}
	return id, size, nil
}

// Encode returns a whole replica in memory.
func Encode(id ID, data []byte) []byte {
	size := int64(len(data))
	return AppendTrailer(append(make([]byte, 0, encodedBytes(size)), data...), id, size, AppendSums(nil, id, 0, data))
}
