package mr

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/mrnode/mrnode/tasks/format"
)

// MapFixed calls mapRecord for each run of recordBytes bytes. What is left over
// at the end of a file is a [BadRecord].
func MapFixed[K, V any](recordBytes int, mapRecord func(record []byte, out *Emitter[K, V]) error) Mapper[K, V] {
	return MapSource(Source[[]byte]{
		Check: func() error { return checkRecordBytes(recordBytes) },
		Open: func(section Section, maxRecordBytes int) (Records[[]byte], error) {
			return &fixedRecords{format.NewFixed(section, maxRecordBytes, recordBytes)}, nil
		},
	}, mapRecord)
}

func checkRecordBytes(recordBytes int) error {
	if recordBytes < 1 {
		return fmt.Errorf("a fixed-size record has at least 1 byte, not %d", recordBytes)
	}
	return nil
}

type fixedRecords struct{ records *format.Fixed }

func (f *fixedRecords) Next(record *[]byte) error {
	next, ok := f.records.Next()
	if !ok {
		return endOf(f.records.Err())
	}
	// The reader never looks at these bytes again, so the job may change them.
	*record = bytesOf(next)
	return nil
}

func (f *fixedRecords) Last() (position, text string) {
	last := f.records.Bad(nil)
	return last.Position, last.Record
}

// AsFixed writes the bytes of each key and then of its value, which together
// must be recordBytes long. Both are strings, byte slices, byte arrays or [None].
func AsFixed(recordBytes int) Format {
	return Format{
		Suffix: ".bin",
		Check: func(key, value reflect.Type) error {
			return cmp.Or(checkRecordBytes(recordBytes), checkRaw(key), checkRaw(value))
		},
		Open: func(part Part) (RecordWriter, error) {
			key, value := bindRaw(part.Key), bindRaw(part.Value)
			return writeFunc(func() error {
				record := append(append(part.File.AvailableBuffer(), key()...), value()...)
				if len(record) != recordBytes {
					return fmt.Errorf("the output record %s has %d bytes, not %d", format.Excerpt(string(record)), len(record), recordBytes)
				}
				_, err := part.File.Write(record)
				return err
			}), nil
		},
	}
}

// writeFunc is a RecordWriter that keeps nothing back.
type writeFunc func() error

func (write writeFunc) Write() error { return write() }
func (writeFunc) Close() error       { return nil }

func checkRaw(t reflect.Type) error {
	if bindRaw(reflect.New(t).Elem()) == nil {
		return fmt.Errorf("%v cannot be written as bytes; use a string, a byte slice or a byte array", t)
	}
	return nil
}

// bindRaw returns the way to see a variable as bytes, or nil if there is none.
func bindRaw(v reflect.Value) func() []byte {
	v = format.Undirected(v)
	switch t := v.Type(); {
	case isBytes(t):
		held := addressOf[string](v) // a slice starts as a string does
		return func() []byte { return bytesOf(*held) }
	case t.Size() == 0:
		return func() []byte { return nil }
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		held := v.Bytes()
		return func() []byte { return held }
	}
	return nil
}
