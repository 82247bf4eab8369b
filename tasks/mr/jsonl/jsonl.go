// Package jsonl lets a job read and write JSON Lines. It is apart from package
// mr so that other jobs need not compile and link its decoder.
package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/goccy/go-json"

	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/mr"
)

var (
	errJSONNotUTF8 = errors.New("it is not UTF-8, as JSON must be; convert the file")
	errJSONNull    = errors.New("it is null, not a record")
	errTextNotUTF8 = errors.New("a string is not UTF-8, and JSON would change it; make it a []byte, or use strings.ToValidUTF8")
)

// Map calls mapRecord for each line of JSON Lines files, decoded into a T by
// the rules of package encoding/json. Blank lines are passed over, and a line
// that does not decode is an [mr.BadRecord].
func Map[T, K, V any](mapRecord func(record T, out *mr.Emitter[K, V]) error) mr.Mapper[K, V] {
	return mr.MapSource(mr.Source[T]{IsLines: true, Open: func(section mr.Section, maxRecordBytes int) (mr.Records[T], error) {
		// A line's memory is never written again, so strings may point into it.
		return &jsonLines[T]{lines: format.NewLines(section, maxRecordBytes), options: []json.DecodeOptionFunc{json.DecodeNoCopyString()}}, nil
	}}, mapRecord)
}

type jsonLines[T any] struct {
	lines   *format.Lines
	line    string
	options []json.DecodeOptionFunc
}

func (j *jsonLines[T]) Next(record *T) error {
	var text string
	for text == "" {
		line, ok := j.lines.Next()
		if !ok {
			return cmp.Or(j.lines.Err(), io.EOF)
		}
		j.line, text = line, strings.TrimSpace(line)
	}
	switch {
	case text == "null":
		return mr.BadRecord(errJSONNull)
	case !utf8.ValidString(text):
		return mr.BadRecord(errJSONNotUTF8)
	}
	err := json.UnmarshalWithOption(unsafe.Slice(unsafe.StringData(text), len(text)), record, j.options...)
	if err != nil && (text == "{" || text[0] == '[') {
		err = fmt.Errorf("%w; JSON Lines has one record on each line, which `jq -c '.[]'` makes of an array", err)
	}
	return mr.BadRecord(err)
}

func (j *jsonLines[T]) Last() (position, text string) {
	return j.lines.Bad(j.line, nil).Position, j.line
}

// Format writes JSON Lines: one object for each record, with the members of the
// key and then of the value. One that is no struct is the member "key" or "value".
// The rules of package encoding/json apply, so only exported fields are written.
func Format() mr.Format {
	return mr.Format{
		Suffix: ".jsonl",
		Check: func(key, value reflect.Type) error {
			for _, t := range []reflect.Type{key, value} {
				if format.HasFields(t) && t.Size() > 0 && !hasJSONMethod(t) && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported) {
					return fmt.Errorf("%v has no exported field to write as JSON; start their names with capitals", t)
				}
			}
			_, err := format.Columns(reflect.New(key).Elem(), reflect.New(value).Elem(), "json")
			return err
		},
		Open: func(part mr.Part) (mr.RecordWriter, error) { return openJSON(part), nil },
	}
}

func hasJSONMethod(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]())
}

type jsonWriter struct {
	file    mr.PartFile
	parts   []jsonPart
	encoder *json.Encoder
	encoded bytes.Buffer
}

type jsonPart struct {
	pointer any
	// label comes before a part that is one member. Other parts lose their braces.
	label string
}

func openJSON(part mr.Part) *jsonWriter {
	w := &jsonWriter{file: part.File}
	w.encoder = json.NewEncoder(&w.encoded)
	w.encoder.SetEscapeHTML(false)
	for i, v := range []reflect.Value{format.Undirected(part.Key), format.Undirected(part.Value)} {
		label := []string{`"key":`, `"value":`}[i]
		if format.HasFields(v.Type()) && !hasJSONMethod(v.Type()) {
			label = ""
		}
		if v.Type().Size() > 0 {
			w.parts = append(w.parts, jsonPart{pointer: v.Addr().Interface(), label: label})
		}
	}
	return w
}

func (w *jsonWriter) Write() error {
	line := append(w.file.AvailableBuffer(), '{')
	for _, part := range w.parts {
		w.encoded.Reset()
		if err := w.encoder.Encode(part.pointer); err != nil {
			return fmt.Errorf("write JSON: %w", err)
		}
		members := bytes.TrimSuffix(w.encoded.Bytes(), []byte{'\n'})
		if part.label == "" {
			members = members[1 : len(members)-1]
		}
		if len(line) > 1 && len(members) > 0 {
			line = append(line, ',')
		}
		line = append(append(line, part.label...), members...)
	}
	if hasReplacement(line) {
		return fmt.Errorf("write %s: %w", format.Excerpt(string(line)), errTextNotUTF8)
	}
	_, err := w.file.Write(append(line, '}', '\n'))
	return err
}

func (w *jsonWriter) Close() error { return nil }

// hasReplacement reports whether the encoder replaced a byte. A real U+FFFD it does not escape.
func hasReplacement(encoded []byte) bool {
	for {
		i := bytes.IndexByte(encoded, '\\')
		if i < 0 {
			return false
		}
		if bytes.HasPrefix(encoded[i:], []byte(`\ufffd`)) {
			return true
		}
		encoded = encoded[i+2:]
	}
}
