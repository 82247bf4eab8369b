package streaming

import (
	"bytes"
	"encoding/binary"
)

// The shuffle sorts only by bytes, so KeyFieldBasedComparator becomes a sort key:
//
//	field... | the key itself | its length 4
//
// No field's encoding is a prefix of another's, so inverting its bits reverses
// its order. The key itself keeps equal keys together among those that tie.
const (
	absentField = 0x00

	textEnd    = 0x01
	textEscape = 0x02

	zeroNumber = 0x80
	// A positive number starts with its count of digits before the point, added
	// to shortNumber, or else in four bytes after longNumber.
	shortNumber = 0x81
	longNumber  = 0xFE
)

// sorting wraps a sink that sorts by bytes. Without fields, that is the order.
func (k *keyFields) sorting(add sink) sink {
	if len(k.fields) == 0 {
		return add
	}
	var sortKey []byte
	return func(key, value []byte) {
		sortKey = k.appendSortKey(sortKey[:0], key)
		add(sortKey, value)
	}
}

func (k *keyFields) appendSortKey(dst, key []byte) []byte {
	for i := range k.fields {
		field, start := &k.fields[i], len(dst)
		switch stretch, exists := k.cut(key, field); {
		case !exists:
			dst = append(dst, absentField)
		case field.isNumeric:
			dst = appendNumber(dst, stretch)
		default:
			dst = appendText(dst, stretch)
		}
		if field.isReverse {
			invert(dst[start:])
		}
	}
	return binary.BigEndian.AppendUint32(append(dst, key...), uint32(len(key)))
}

// keyOf undoes sorting.
func (k *keyFields) keyOf(sortKey []byte) []byte {
	if len(k.fields) == 0 {
		return sortKey
	}
	end := len(sortKey) - 4
	return sortKey[end-int(binary.BigEndian.Uint32(sortKey[end:])) : end]
}

func invert(encoded []byte) {
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
}

func appendText(dst, text []byte) []byte {
	plain := 0
	for i, b := range text {
		if b <= textEscape {
			dst, plain = append(append(dst, text[plain:i]...), textEscape), i
		}
	}
	return append(append(dst, text[plain:]...), textEnd)
}

// appendNumber encodes the decimal number that text starts with, or else zero.
// Digits take four bits each, so most numbers fit the sort's cached prefix.
func appendNumber(dst, text []byte) []byte {
	text, isNegative := bytes.CutPrefix(text, []byte("-"))
	whole, rest := cutDigits(text)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, _ = cutDigits(rest[1:])
	}
	// Hadoop puts 07 before 7, though it ties -07 with -7 and 07.5 with 7.5.
	end := byte(1)
	if !isNegative && len(rest) == 0 && bytes.HasPrefix(whole, []byte("0")) {
		end = 0
	}
	whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
	if len(whole)+len(fraction) == 0 {
		return append(dst, zeroNumber)
	}

	start := len(dst)
	if len(whole) < longNumber-shortNumber {
		dst = append(dst, byte(shortNumber+len(whole)))
	} else {
		dst = binary.BigEndian.AppendUint32(append(dst, longNumber), uint32(len(whole)))
	}
	// Each digit is stored plus two, above the mark that ends them.
	dst = append(dst, end<<4)
	isHigh := true
	for _, digits := range [...][]byte{whole, fraction} {
		for _, digit := range digits {
			if isHigh {
				dst[len(dst)-1] = (digit-'0'+2)<<4 | end
			} else {
				dst[len(dst)-1] += digit - '0' + 2 - end
				dst = append(dst, end<<4)
			}
			isHigh = !isHigh
		}
	}
	if isNegative {
		invert(dst[start:])
	}
	return dst
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}
