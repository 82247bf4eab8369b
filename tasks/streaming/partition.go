package streaming

import "unicode/utf16"

// keyHash is what a partitioner makes of a key.
type keyHash func(key []byte) int32

func (hash keyHash) partition(key []byte, reducers uint32) int {
	if reducers == 1 {
		return 0
	}
	return int(uint32(hash(key)) & 0x7fffffff % reducers)
}

// fold applies h = 31*h + x to each byte, which counts as signed. Four at a
// time keep the multiplications from waiting for each other.
func fold(h int32, text []byte) int32 {
	for ; len(text) >= 4; text = text[4:] {
		h = 31*31*31*31*h + (31*31*31*int32(int8(text[0])) + 31*31*int32(int8(text[1])) + 31*int32(int8(text[2])) + int32(int8(text[3])))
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
