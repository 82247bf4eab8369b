package streaming

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Hadoop's library classes work on Java's strings and numbers, and their
// results show it. This file has the habits of Java that reach a part file.

// javaText returns text as it is after a trip through a Java string: each
// malformed sequence has become U+FFFD. Valid text is not copied.
func javaText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	var mended []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			size = malformedBytes(text)
		}
		mended, text = utf8.AppendRune(mended, r), text[size:]
	}
	return mended
}

// malformedBytes is the length of the longest start of text that could have
// become a character. Unlike Go, Java counts a surrogate as one.
func malformedBytes(text []byte) int {
	var head [utf8.UTFMax]byte
	available := copy(head[:], text)
	if head[0] == 0xED {
		head[0] = 0xE1
	}
	size := 1
	for size < available {
		longer := head[:size+1]
		if utf8.FullRune(longer) {
			if utf8.Valid(longer) {
				size++
			}
			break
		}
		size++
	}
	return size
}

// compareUTF16 orders valid text as Java's strings do: characters past U+FFFF
// come before U+E000 to U+FFFF.
func compareUTF16(a, b []byte) int {
	rank := func(lead byte) int {
		if lead == 0xEE || lead == 0xEF {
			return int(lead) + 0x100
		}
		return int(lead)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(rank(a[i]), rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

func javaTrim(text []byte) []byte {
	return bytes.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

var (
	errNotWhole  = errors.New("is not a whole number of 64 bits")
	errNotNumber = errors.New("is not a number")
)

func parseLong(text []byte) (int64, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, errNotWhole
	}
	return n, nil
}

func parseDouble(text []byte) (float64, error) {
	text = javaTrim(text)
	switch string(text) {
	case "NaN", "+NaN", "-NaN":
		return math.NaN(), nil
	case "Infinity", "+Infinity":
		return math.Inf(1), nil
	case "-Infinity":
		return math.Inf(-1), nil
	}
	if last := len(text) - 1; last > 0 && strings.IndexByte("dDfF", text[last]) >= 0 {
		text = text[:last]
	}
	n, err := strconv.ParseFloat(string(text), 64)
	// Go also takes "inf", "nan" and underscores.
	if err != nil && !errors.Is(err, strconv.ErrRange) || bytes.ContainsAny(text, "nN_") {
		return 0, errNotNumber
	}
	return n, nil
}

func appendDouble(dst []byte, n float64) []byte {
	size := math.Abs(n)
	switch {
	case math.IsNaN(n):
		return append(dst, "NaN"...)
	case math.IsInf(n, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(n, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		if dst = strconv.AppendFloat(dst, n, 'f', -1, 64); n == math.Trunc(n) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	text := strconv.FormatFloat(n, 'E', -1, 64)
	if !strings.Contains(text, ".") {
		text = strconv.FormatFloat(n, 'E', 1, 64)
	}
	digits, exponent, _ := strings.Cut(text, "E")
	power, _ := strconv.ParseInt(exponent, 10, 64)
	return strconv.AppendInt(append(append(dst, digits...), 'E'), power, 10)
}
