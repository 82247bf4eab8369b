package mr

import (
	"cmp"
	"reflect"

	"github.com/mrnode/mrnode/tasks/format"
)

// WholeFile is an input file as one record.
type WholeFile struct {
	Path string
	// Content is decompressed, if Path has an archive's suffix.
	Content []byte
}

// MapFiles calls mapFile for each input file, even an empty one. A file is a
// record, so the record limit applies to it.
func MapFiles[K, V any](mapFile func(file WholeFile, out *Emitter[K, V]) error) Mapper[K, V] {
	return MapSource(Source[WholeFile]{IsUncut: true, Open: func(section Section, maxRecordBytes int) (Records[WholeFile], error) {
		content, isOwned, err := format.ReadWhole(section, maxRecordBytes)
		return &wholeFile{path: section.Name, content: content, isUnread: isOwned}, err
	}}, mapFile)
}

type wholeFile struct {
	path, content string
	isUnread      bool
}

func (w *wholeFile) Next(file *WholeFile) error {
	if !w.isUnread {
		return endOf(nil)
	}
	*file, w.isUnread = WholeFile{Path: w.path, Content: bytesOf(w.content)}, false
	return nil
}

func (w *wholeFile) Last() (position, text string) { return "byte 0", w.content }

// AsFiles writes each record as a file of its own: the key is its path in the
// output, and the value its content. Both are strings, byte slices or byte
// arrays. A path that is emitted twice fails the job.
func AsFiles() Format {
	return Format{
		OwnsFiles: true,
		Check:     func(key, value reflect.Type) error { return cmp.Or(checkRaw(key), checkRaw(value)) },
		Open: func(part Part) (RecordWriter, error) {
			name, content := bindRaw(part.Key), bindRaw(part.Value)
			return writeFunc(func() error {
				file, err := part.Create(string(name()))
				if err != nil {
					return err
				}
				_, err = file.Write(content())
				return cmp.Or(err, file.Close())
			}), nil
		},
	}
}
