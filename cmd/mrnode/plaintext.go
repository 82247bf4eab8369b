package main

import (
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// plainText spells out whatever could steer a terminal, but for new lines and tabs.
func plainText(text string) string {
	var plain strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch isBroken := r == utf8.RuneError && size == 1; {
		case strings.HasPrefix(text, "\r\n"):
		case isBroken || r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			plain.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		default:
			plain.WriteString(text[:size])
		}
		text = text[size:]
	}
	return plain.String()
}

// plainLine is plainText for a name, which must not pass for several lines or columns.
func plainLine(text string) string {
	return plainText(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text))
}

// plainWriter passes on plainText. It is safe for concurrent use.
type plainWriter struct {
	out io.Writer

	mu sync.Mutex
	// partial is the start of a character whose rest has yet to come.
	partial []byte
}

func (w *plainWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := append(w.partial, p...)
	whole := len(text)
	for at := max(0, len(text)-utf8.UTFMax+1); at < len(text); at++ {
		if !utf8.FullRune(text[at:]) {
			whole = min(whole, at)
		}
	}
	_, err := io.WriteString(w.out, plainText(string(text[:whole])))
	w.partial = append(w.partial[:0], text[whole:]...)
	return len(p), err
}
