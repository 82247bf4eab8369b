package streaming

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxSelectedFields bounds what a range such as 0-999999999 can ask for.
const maxSelectedFields = 100_000

// fieldSelection is FieldSelectionMapReduce, as a mapper or as a reducer.
type fieldSelection struct {
	// The separator splits as a regular expression, and joins as it is written.
	separator  string
	pattern    *regexp.Regexp
	key, value selection
	// readsKey makes a mapper put the input's key before the value, with nothing between.
	readsKey bool
}

// selection is some fields, counted from 0, and then all from rest on unless that is negative.
type selection struct {
	fields []int
	rest   int
}

func (s selection) isEmpty() bool { return len(s.fields) == 0 && s.rest < 0 }

func newFieldSelection(separator, options string) (*fieldSelection, error) {
	pattern, err := regexp.Compile(separator)
	if err != nil {
		return nil, fmt.Errorf("the separator is read as a regular expression: %w", err)
	}
	f := &fieldSelection{separator: separator, pattern: pattern}
	sides := append(strings.Split(options, ":"), "")
	if f.key, err = parseSelection(sides[0]); err != nil {
		return nil, err
	}
	f.key.rest = -1
	f.value, err = parseSelection(sides[1])
	return f, err
}

func parseSelection(list string) (selection, error) {
	s := selection{rest: -1}
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		first, last, isRange := strings.Cut(item, "-")
		from, fromErr := strconv.ParseUint("0"+first, 10, 31)
		to, toErr := strconv.ParseUint("0"+last, 10, 31)
		switch {
		case fromErr != nil || toErr != nil:
			return s, fmt.Errorf("%q is not of the form N, N-M or N-", item)
		case !isRange:
			s.fields = append(s.fields, int(from))
		case last == "":
			s.rest = int(from)
		case len(s.fields)+int(to)-int(from) > maxSelectedFields:
			return s, fmt.Errorf("at most %d fields can be selected", maxSelectedFields)
		default:
			for field := from; field <= to; field++ {
				s.fields = append(s.fields, int(field))
			}
		}
	}
	return s, nil
}

// selector holds the buffers of one goroutine.
type selector struct {
	*fieldSelection
	// literal is what the pattern matches, if that is always the same.
	literal            []byte
	fields             [][]byte
	text, keys, values []byte
}

func (f *fieldSelection) newSelector() *selector {
	s := &selector{fieldSelection: f}
	if literal, isWhole := f.pattern.LiteralPrefix(); isWhole && !strings.ContainsAny(f.separator, "^$") {
		s.literal = []byte(literal)
	}
	return s
}

func (s *selector) choose(head []byte, between string, tail []byte) (key, value []byte) {
	s.text = append(append(append(s.text[:0], javaText(head)...), between...), javaText(tail)...)
	s.split(s.text)
	s.keys, s.values = s.join(s.keys[:0], s.key), s.join(s.values[:0], s.value)
	return s.keys, s.values
}

// split is Java's String.split, which drops empty fields at the end.
func (s *selector) split(text []byte) {
	fields, start := s.fields[:0], 0
	if len(s.literal) > 0 {
		for i := index(text, s.literal); i >= 0; i = index(text[start:], s.literal) {
			fields, start = append(fields, text[start:start+i]), start+i+len(s.literal)
		}
	} else {
		for _, match := range s.pattern.FindAllIndex(text, -1) {
			if match[1] > 0 {
				fields, start = append(fields, text[start:match[0]]), match[1]
			}
		}
	}
	fields = append(fields, text[start:])
	for start > 0 && len(fields) > 0 && len(fields[len(fields)-1]) == 0 {
		fields = fields[:len(fields)-1]
	}
	s.fields = fields
}

func (s *selector) join(dst []byte, chosen selection) []byte {
	for _, field := range chosen.fields {
		if field < len(s.fields) {
			dst = append(dst, s.fields[field]...)
		}
		dst = append(dst, s.separator...)
	}
	for field := chosen.rest; field >= 0 && field < len(s.fields); field++ {
		dst = append(append(dst, s.fields[field]...), s.separator...)
	}
	// Hadoop takes off one character of the last separator, however long that is.
	_, last := utf8.DecodeLastRune(dst)
	return dst[:len(dst)-last]
}

func (f *fieldSelection) mapSplit(_ *task, in *split, out *outlet) error {
	s := f.newSelector()
	return in.eachRecord(out, func(key, value []byte) {
		if !f.readsKey {
			key = nil
		}
		if key, value = s.choose(key, "", value); f.key.isEmpty() {
			key, value = value, nil
		}
		out.emit(key, value)
	})
}

func (f *fieldSelection) reduce(_ *task, in *sorted, out *outlet) error {
	for s := f.newSelector(); in.hasRecord && out.failure() == nil; in.advance() {
		out.emit(s.choose(in.key(), f.separator, in.Value()))
	}
	return out.failure()
}
