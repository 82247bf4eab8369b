package mr

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"unsafe"
)

// role is what an encoding must preserve.
type role uint8

const (
	// asKey preserves order, and gives equal keys equal bytes.
	asKey role = iota
	// asValue preserves what equality ignores too: a zero's sign, a time's offset.
	asValue
)

// cell is the place where a key or value is held while it is converted. Its
// functions are made for its type once, so no record needs reflection or boxing.
type cell[T any] struct {
	held T
	decoder
	coder   coder
	encoded []byte
	// isRaw marks a string or byte slice, which is its own encoding.
	isRaw bool
	// appendText is nil for a type with nothing to write.
	appendText textFunc
}

// newCell needs a T that checkType accepts.
func newCell[T any](role role) *cell[T] {
	c := &cell[T]{}
	held := reflect.ValueOf(&c.held).Elem()
	c.isRaw = isBytes(held.Type())
	c.coder = newCoder(held.Type(), role, &c.decoder, true)
	c.appendText = bindText(held, '\t')
	return c
}

// encode returns bytes that are valid until the cell is next used.
func (c *cell[T]) encode() []byte {
	if c.isRaw {
		return bytesOf(*(*string)(unsafe.Pointer(&c.held))) // a slice starts as a string does
	}
	if unsafe.Sizeof(c.held) == 0 {
		return nil
	}
	c.encoded = c.coder.put(c.encoded[:0], unsafe.Pointer(&c.held))
	return c.encoded
}

func (c *cell[T]) decode(data []byte) {
	if unsafe.Sizeof(c.held) != 0 {
		c.coder.get(data, unsafe.Pointer(&c.held))
	}
}

// decodeUntrusted is decode for bytes that another program may have written. Coders
// leave short input to Go's bounds checks, which spares the shuffle a second set.
func (c *cell[T]) decodeUntrusted(data []byte) (isSound bool) {
	if unsafe.Sizeof(c.held) == 0 {
		return len(data) == 0
	}
	defer func() {
		if failure := recover(); failure != nil {
			if _, isBounds := failure.(runtime.Error); !isBounds {
				panic(failure)
			}
		}
	}()
	return len(c.coder.get(slices.Clip(data), unsafe.Pointer(&c.held))) == 0
}

// describe quotes the start of the held value, for an error.
func (c *cell[T]) describe() string { return fmt.Sprintf("%.200q", c.text()) }

func (c *cell[T]) text() string {
	var text []byte
	if c.appendText != nil {
		text, _ = c.appendText(nil)
	}
	return string(text)
}

// decoder gives decoded strings their memory.
type decoder struct {
	// borrows lets strings point into the encoded bytes.
	borrows bool
	chunk   []byte
}

// decodeChunkBytes spreads one allocation over hundreds of records.
const decodeChunkBytes = 32 << 10

// own returns data as a decoded string may hold it.
func (d *decoder) own(data []byte) []byte {
	if d.borrows {
		return data
	}
	return d.keep(data)
}

// keep returns a copy that nothing will overwrite.
func (d *decoder) keep(data []byte) []byte {
	if len(data) > cap(d.chunk)-len(d.chunk) {
		if len(data) > decodeChunkBytes/4 {
			return slices.Clip(slices.Clone(data))
		}
		d.chunk = make([]byte, 0, decodeChunkBytes)
	}
	start := len(d.chunk)
	d.chunk = append(d.chunk, data...)
	return slices.Clip(d.chunk[start:])
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// addressOf returns the place of an addressable value whose layout is T's.
func addressOf[T any](v reflect.Value) *T { return (*T)(v.Addr().UnsafePointer()) }

// partsOf returns the fields of a struct or the elements of an array, each
// usable even if it is not exported.
func partsOf(v reflect.Value) []reflect.Value {
	count, at := v.Len, v.Index
	if v.Kind() == reflect.Struct {
		count, at = v.NumField, v.Field
	}
	parts := make([]reflect.Value, count())
	for i := range parts {
		parts[i] = reflect.NewAt(at(i).Type(), at(i).Addr().UnsafePointer()).Elem()
	}
	return parts
}
