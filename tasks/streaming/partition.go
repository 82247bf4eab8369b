package streaming

import (
	"encoding/binary"
	"unicode/utf16"
)

// keyHash is what a partitioner makes of a key.
type keyHash func(key []byte) int32

func (hash keyHash) partition(key []byte, reducers uint32) int {
	if reducers == 1 {
		return 0
	}
	return int(uint32(hash(key)) & 0x7fffffff % reducers)
}

// fold applies h = 31*h + x to each byte, which counts as signed. It takes
// eight at a time: raised by 128, they fold to pairs and to fours within one word.
func fold(h int32, text []byte) int32 {
	const (
		two, four = 31 * 31, 31 * 31 * 31 * 31
		eight     = four * four % (1 << 32)
		raised    = 128 * (four*four - 1) / 30 % (1 << 32)
	)
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text) ^ 0x8080808080808080
		word = word&0x00ff00ff00ff00ff*31 + word>>8&0x00ff00ff00ff00ff
		word = word&0x0000ffff0000ffff*two + word>>16&0x0000ffff0000ffff
		h = int32(uint32(h)*eight + (uint32(word)*four + uint32(word>>32) - raised))
	}
	for _, b := range text {
		h = 31*h + int32(int8(b))
	}
	return h
}

// hashText is HashPartitioner on a Text key.
func hashText(key []byte) int32 { return fold(1, key) }

// hashOffset is HashPartitioner on a line's offset: its low 32 bits.
func hashOffset(digits []byte) (h int32) {
	for _, digit := range digits {
		h = 10*h + int32(digit-'0')
	}
	return h
}

// hash is KeyFieldBasedPartitioner.
func (k *keyFields) hash(key []byte) (h int32) {
	key = javaText(key)
	if len(k.fields) == 0 {
		for _, r := range string(key) {
			if r > 0xFFFF {
				var high rune
				high, r = utf16.EncodeRune(r)
				h = 31*h + high
			}
			h = 31*h + r
		}
	}
	for i := range k.fields {
		stretch, _ := k.cut(key, &k.fields[i])
		h = fold(h, stretch)
	}
	return h
}
