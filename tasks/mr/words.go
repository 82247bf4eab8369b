package mr

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// Words yields the parts of text between ASCII white space. It looks at 64
// bytes at a time, and is several times as fast as strings.FieldsSeq.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := -1 // of a word that began in an earlier stretch
		var carry uint64
		for base := 0; base <= len(text); base += 64 {
			inWord := wordBits(bytesOf(text), base)
			afterWord := inWord<<1 | carry
			starts, ends := inWord&^afterWord, afterWord&^inWord
			for ; ends != 0; ends &= ends - 1 {
				if start < 0 {
					start = base + bits.TrailingZeros64(starts)
					starts &= starts - 1
				}
				if !yield(text[start : base+bits.TrailingZeros64(ends)]) {
					return
				}
				start = -1
			}
			if starts != 0 {
				start = base + bits.TrailingZeros64(starts)
			}
			carry = inWord >> 63
		}
	}
}

// wordBits has a bit for each of the 64 bytes from base that is part of a word.
func wordBits(text []byte, base int) (inWord uint64) {
	rest := text[base:min(len(text), base+64)]
	done := uint(0)
	for ; len(rest) >= 8; rest, done = rest[8:], done+8 {
		inWord |= wordBitsOf8(binary.LittleEndian.Uint64(rest)) << (done & 63)
	}
	if len(rest) == 0 {
		return inWord
	}
	var last uint64 // the text's last 8 bytes
	if len(text) >= 8 {
		last = binary.LittleEndian.Uint64(text[len(text)-8:])
	} else {
		for _, b := range text {
			last = last>>8 | uint64(b)<<56
		}
	}
	return inWord | wordBitsOf8(last)>>(8-uint(len(rest)))<<(done&63)
}

func wordBitsOf8(eight uint64) uint64 {
	const each = 0x0101010101010101
	// Each sum carries into a byte's top bit exactly when its comparison holds.
	low := eight & (0x7F * each)
	isControl := (low + (0x80-'\t')*each) &^ (low + (0x80-'\r'-1)*each)
	isNotBlank := (low ^ ' '*each) + 0x7F*each
	inWord := (isNotBlank&^isControl | eight) & (0x80 * each)
	return inWord * 0x0002040810204081 >> 56
}
