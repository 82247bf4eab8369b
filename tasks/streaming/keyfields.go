package streaming

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// keyField is one -k option: a stretch of the key, and how it sorts. Fields and
// bytes count from 1.
type keyField struct {
	firstField, firstByte int
	// With a lastField of 0 the stretch ends with the key, and with a lastByte of 0 with its field.
	lastField, lastByte  int
	isNumeric, isReverse bool
}

// keyFields are the options of KeyFieldBasedComparator or KeyFieldBasedPartitioner.
type keyFields struct {
	separator []byte
	fields    []keyField
}

var keyFieldSyntax = regexp.MustCompile(`^\+?(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// parseKeyFields also returns the words that Hadoop passes over.
func parseKeyFields(options string) (fields []keyField, ignored []string, err error) {
	if options == "" {
		return nil, nil, nil
	}
	whole := keyField{firstField: 1, firstByte: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case word == "-n" || word == "-r" || word == "-nr":
			whole.isNumeric = whole.isNumeric || word != "-r"
			whole.isReverse = whole.isReverse || word != "-n"
		case strings.HasPrefix(word, "-k") && (len(word) > 2 || len(words) > 1):
			if word == "-k" {
				words = words[1:]
				word += words[0]
			}
			field, err := parseKeyField(word)
			if err != nil {
				return nil, nil, err
			}
			fields = append(fields, field)
		default:
			ignored = append(ignored, word)
		}
	}
	for i, field := range fields {
		if !field.isNumeric && !field.isReverse {
			fields[i].isNumeric, fields[i].isReverse = whole.isNumeric, whole.isReverse
		}
	}
	if len(fields) == 0 {
		fields = append(fields, whole)
	}
	return fields, ignored, nil
}

func parseKeyField(word string) (keyField, error) {
	parts := keyFieldSyntax.FindStringSubmatch(word[2:])
	number := func(part, usual int) int {
		if n, err := strconv.Atoi(parts[part]); err == nil {
			return n
		}
		return usual
	}
	if parts == nil || number(2, 1) == 0 {
		return keyField{}, fmt.Errorf("%q is not of the form -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]", word)
	}
	flags := parts[3] + parts[6]
	return keyField{
		firstField: max(1, number(1, 1)), firstByte: number(2, 1), lastField: number(4, 0), lastByte: number(5, 0),
		isNumeric: strings.Contains(flags, "n"), isReverse: strings.Contains(flags, "r"),
	}, nil
}

// cut returns the field's stretch of a key, unless it would start outside the key.
func (k *keyFields) cut(key []byte, field *keyField) (stretch []byte, exists bool) {
	start, exists := k.skip(key, 0, field.firstField-1)
	from := start + k.drift(field.firstField) + field.firstByte - 1
	if !exists || from >= len(key) {
		return nil, false
	}
	if field.lastField >= field.firstField {
		start, exists = k.skip(key, start, field.lastField-field.firstField)
	} else {
		start, exists = k.skip(key, 0, field.lastField-1)
	}
	if field.lastField == 0 || !exists {
		return key[from:], true
	}
	length := field.lastByte
	if length == 0 {
		if length = index(key[start:], k.separator); length < 0 {
			length = len(key) - start
		}
	}
	return key[from:max(from, min(len(key), start+k.drift(field.lastField)+length))], true
}

// Hadoop skips one byte of each separator but then counts all of it, so with a
// longer one it finds later fields too far to the right. The parts depend on that.
func (k *keyFields) drift(field int) int { return (field - 1) * (len(k.separator) - 1) }

func (k *keyFields) skip(key []byte, start, fields int) (int, bool) {
	for range fields {
		i := index(key[start:], k.separator)
		if i < 0 {
			return 0, false
		}
		start += i + 1
	}
	return start, true
}

// index is bytes.Index, with no detour for the usual separator of one byte.
func index(text, separator []byte) int {
	if len(separator) == 1 {
		return bytes.IndexByte(text, separator[0])
	}
	return bytes.Index(text, separator)
}
