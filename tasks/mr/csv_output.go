package mr

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/mrnode/mrnode/tasks/format"
)

// AsCSV writes part files of comma-separated values, each with a header. The
// columns are the fields of the key and then of the value; one that is no struct
// is the column "key" or "value". The tag `csv:"name"` renames a field.
func AsCSV() Format { return AsDelimited(',', true) }

// AsTSV is [AsCSV] with tabs. Cells are quoted in the same way.
func AsTSV() Format { return AsDelimited('\t', true) }

// AsDelimited is [AsCSV] with any separator, and with or without the header.
func AsDelimited(separator byte, hasHeader bool) Format {
	suffix := ".csv"
	if separator == '\t' {
		suffix = ".tsv"
	}
	return Format{
		Suffix: suffix,
		Check: func(key, value reflect.Type) error {
			if separator == 0 || separator > '~' || strings.IndexByte("\"\r\n", separator) >= 0 {
				return fmt.Errorf("%q cannot separate CSV fields", separator)
			}
			_, err := format.Columns(reflect.New(key).Elem(), reflect.New(value).Elem(), "csv")
			return err
		},
		Open: func(part Part) (RecordWriter, error) { return openDelimited(part, separator, hasHeader) },
	}
}

type delimitedWriter struct {
	file        PartFile
	separator   byte
	cells       []textFunc
	needsQuotes [256]bool
	unquoted    []byte
}

func openDelimited(part Part, separator byte, hasHeader bool) (RecordWriter, error) {
	columns, err := format.Columns(part.Key, part.Value, "csv")
	if err != nil {
		return nil, err
	}
	w := &delimitedWriter{file: part.File, separator: separator}
	for _, b := range []byte{separator, '"', '\r', '\n'} {
		w.needsQuotes[b] = true
	}
	var names []textFunc
	for _, column := range columns {
		if text := bindCellText(column); text != nil {
			w.cells = append(w.cells, text)
			names = append(names, func(dst []byte) ([]byte, error) { return append(dst, column.Name...), nil })
		}
	}
	if hasHeader {
		err = w.writeRow(names)
	}
	return w, err
}

func bindCellText(column format.Column) textFunc {
	layout, v := column.Tag.Get("layout"), column.Value
	switch t := v.Type(); {
	case layout == "":
	case format.IsTime(t):
		held := addressOf[time.Time](v)
		return func(dst []byte) ([]byte, error) { return held.AppendFormat(dst, layout), nil }
	case t.Kind() == reflect.Pointer && format.IsTime(t.Elem()):
		held := addressOf[*time.Time](v)
		return func(dst []byte) ([]byte, error) {
			if *held == nil {
				return dst, nil
			}
			return (*held).AppendFormat(dst, layout), nil
		}
	}
	return bindText(v, ' ')
}

func (w *delimitedWriter) Write() error { return w.writeRow(w.cells) }
func (w *delimitedWriter) Close() error { return nil }

func (w *delimitedWriter) writeRow(cells []textFunc) (err error) {
	row := w.file.AvailableBuffer()
	for i, appendText := range cells {
		if i > 0 {
			row = append(row, w.separator)
		}
		start := len(row)
		if row, err = appendText(row); err != nil {
			return fmt.Errorf("write CSV column %d: %w", i+1, err)
		}
		for _, b := range row[start:] {
			if w.needsQuotes[b] {
				row = w.quote(row, start)
				break
			}
		}
	}
	if len(row) == 0 {
		// An empty line would be no row.
		row = append(row, `""`...)
	}
	_, err = w.file.Write(append(row, '\n'))
	return err
}

// quote rewrites the last cell of a row.
func (w *delimitedWriter) quote(row []byte, start int) []byte {
	w.unquoted = append(w.unquoted[:0], row[start:]...)
	row = append(row[:start], '"')
	for _, b := range w.unquoted {
		if row = append(row, b); b == '"' {
			row = append(row, b)
		}
	}
	return append(row, '"')
}
