package mr

import (
	"fmt"
	"reflect"
	"slices"
	"time"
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
// functions are bound to the addresses of held's fields once, so no record
// needs reflection or boxing.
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
	c.coder = bindCoder(held, role, &c.decoder, true)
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
	c.encoded = c.coder.put(c.encoded[:0])
	return c.encoded
}

func (c *cell[T]) decode(data []byte) {
	if unsafe.Sizeof(c.held) != 0 {
		c.coder.get(data)
	}
}

// describe quotes the start of the held value, for an error.
func (c *cell[T]) describe() string {
	var text []byte
	if c.appendText != nil {
		text, _ = c.appendText(nil)
	}
	return fmt.Sprintf("%.200q", text)
}

// decoder gives decoded strings their memory.
type decoder struct {
	// borrows lets strings point into the encoded bytes.
	borrows bool
	chunk   []byte
}

// decodeChunkBytes spreads one allocation over hundreds of records.
const decodeChunkBytes = 32 << 10

// keep returns a copy that nothing will overwrite.
func (d *decoder) keep(data []byte) []byte {
	if len(data) > cap(d.chunk)-len(d.chunk) {
		if len(data) > decodeChunkBytes/4 {
			return slices.Clone(data)
		}
		d.chunk = make([]byte, 0, decodeChunkBytes)
	}
	start := len(d.chunk)
	d.chunk = append(d.chunk, data...)
	return slices.Clip(d.chunk[start:])
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isTime(t reflect.Type) bool { return t.ConvertibleTo(reflect.TypeFor[time.Time]()) }

// checkType refuses a type that cannot be a key or a value.
func checkType(t reflect.Type) error {
	if part := unsupportedPart(t, nil); part != nil {
		return fmt.Errorf("%v cannot be a key or value, because of the %v in it: use strings, numbers, booleans, times, and slices, arrays and structs of those", t, part)
	}
	return nil
}

func unsupportedPart(t reflect.Type, outer []reflect.Type) reflect.Type {
	if slices.Contains(outer, t) {
		return t
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		return unsupportedPart(t.Elem(), append(outer, t))
	case reflect.Struct:
		for i := 0; i < t.NumField() && !isTime(t); i++ {
			if part := unsupportedPart(t.Field(i).Type, append(outer, t)); part != nil {
				return part
			}
		}
	case reflect.Pointer, reflect.Map, reflect.Interface, reflect.Chan, reflect.Func,
		reflect.UnsafePointer, reflect.Uintptr, reflect.Complex64, reflect.Complex128:
		return t
	}
	return nil
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hasPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if hasPointers(field.Type) {
				return true
			}
		}
	case reflect.String, reflect.Slice, reflect.Pointer:
		return true
	}
	return false
}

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
