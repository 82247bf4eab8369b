package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/mr"
)

const (
	// readBytes are buffered for each column; a read may be a round trip to another node.
	readBytes = 256 << 10
	// batchValues stay in cache between being decoded and being used.
	batchValues = 512
)

// rows reads the row groups whose middle byte is in a section.
type rows[T any] struct {
	name   string
	groups []rowGroup
	// number is the last row's in the file, from 1; last is that of its group's last.
	number, last int64

	assembler assembler
	assemble  func() // reads a row into held
	held      T
}

type rowGroup struct {
	parquet.RowGroup
	rowsBefore int64
}

func openRows[T any](section mr.Section, maxRecordBytes int) (_ mr.Records[T], err error) {
	defer blameFile(section.Name, &err)
	if !format.Splittable(section.Name) {
		return nil, errors.New("a Parquet file is compressed inside, and cannot be read from an archive; unpack it")
	}
	file, err := parquet.OpenFile(section.Data, section.Size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(int(max(16, min(readBytes, section.Size)))))
	if err != nil {
		return nil, fmt.Errorf("it is not a whole Parquet file: %w", err)
	}
	const entryBytes = 8
	r := &rows[T]{name: section.Name, assembler: assembler{maxEntries: cmp.Or(maxRecordBytes, format.DefaultMaxRecordBytes) / entryBytes}}
	if r.assemble, err = r.assembler.bindFields(file.Root(), reflect.ValueOf(&r.held).Elem()); err != nil {
		return nil, err
	}
	var rowsBefore int64
	for i, group := range file.RowGroups() {
		middle := max(0, min(middleOf(file.Metadata().RowGroups[i]), section.Size-1))
		if section.Start <= middle && middle < section.End {
			r.groups = append(r.groups, rowGroup{group, rowsBefore})
		}
		rowsBefore += group.NumRows()
	}
	return r, nil
}

func middleOf(group metadata.RowGroup) int64 {
	if len(group.Columns) == 0 {
		return 0
	}
	last := group.Columns[len(group.Columns)-1].MetaData
	return (group.Columns[0].MetaData.DataPageOffset + cmp.Or(last.DictionaryPageOffset, last.DataPageOffset) + last.TotalCompressedSize) / 2
}

// blameFile names the file in an error. The library meets some damage with a panic.
func blameFile(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("read %s: %w", name, *err)
	}
}

func (r *rows[T]) Next(row *T) error {
	a := &r.assembler
	for r.number >= r.last {
		if err := r.nextGroup(); err != nil {
			return err
		}
	}
	r.number++
	r.held, a.fault = *row, nil
	if r.assemble(); a.err != nil {
		return fmt.Errorf("read %s, row %d: %w", r.name, r.number, a.err)
	}
	*row = r.held
	return mr.BadRecord(a.fault)
}

func (r *rows[T]) nextGroup() error {
	a := &r.assembler
	for _, c := range a.cursors {
		if c.pages != nil && c.hasNext() {
			a.fail(c, errors.New("it has more values than its row group has rows"))
		}
		c.close()
	}
	if a.err != nil {
		return fmt.Errorf("read %s, row %d: %w", r.name, r.number, a.err)
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	group := r.groups[0]
	r.groups, r.number, r.last = r.groups[1:], group.rowsBefore, group.rowsBefore+group.NumRows()
	if group.NumRows() != 0 {
		for _, c := range a.cursors {
			c.pages = group.ColumnChunks()[c.column.Index()].Pages()
		}
	}
	return nil
}

func (r *rows[T]) Last() (position, text string) {
	return fmt.Sprint("row ", r.number), fmt.Sprintf("%+v", r.held)
}

func (r *rows[T]) Close() error {
	for _, c := range r.assembler.cursors {
		c.close()
	}
	return nil
}

// cursor moves over the values of one leaf column in one row group.
type cursor struct {
	assembler *assembler
	column    *parquet.Column

	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	batch  []parquet.Value // valid until the next page is read
	next   int
}

func (c *cursor) hasNext() bool { return c.next < len(c.batch) || c.refill() }

// peek returns the next value. After a failure, that is a null which ends every list.
func (c *cursor) peek() *parquet.Value {
	if c.next >= len(c.batch) {
		c.mustRefill()
	}
	return &c.batch[c.next]
}

func (c *cursor) mustRefill() {
	if !c.refill() {
		c.assembler.fail(c, errors.New("it has fewer values than its row group has rows"))
		c.batch, c.next = append(c.batch[:0], parquet.Value{}), 0
	}
}

func (c *cursor) refill() (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			c.assembler.fail(c, fmt.Errorf("it is damaged: %v", cause))
		}
	}()
	if c.batch == nil {
		c.batch = make([]parquet.Value, 0, batchValues)
	}
	for c.batch, c.next = c.batch[:0], 0; c.assembler.err == nil; {
		var n int
		var err error
		if c.reader != nil {
			n, err = c.reader.ReadValues(c.batch[:cap(c.batch)])
		}
		if err == nil || errors.Is(err, io.EOF) {
			if n > 0 {
				c.batch = c.batch[:n]
				return true
			}
			c.releasePage()
			if c.page, err = c.pages.ReadPage(); err == io.EOF { //nolint:errorlint // a wrapped one is damage
				return false
			}
		}
		if err != nil {
			c.assembler.fail(c, err)
			break
		}
		c.reader = c.page.Values()
	}
	return false
}

func (c *cursor) releasePage() {
	if c.page != nil {
		parquet.Release(c.page)
	}
	c.page, c.reader = nil, nil
}

func (c *cursor) close() {
	if c.releasePage(); c.pages != nil {
		_ = c.pages.Close()
	}
	c.pages, c.batch, c.next = nil, c.batch[:0], 0
}
