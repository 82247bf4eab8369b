package format

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Column is a named part of a record.
type Column struct {
	Name string
	// Value is addressable, and can be set even if its field is not exported.
	Value reflect.Value
	Tag   reflect.StructTag
}

// IsTime reports whether a type is time.Time, or is defined as one.
func IsTime(t reflect.Type) bool { return t.ConvertibleTo(reflect.TypeFor[time.Time]()) }

// HasFields reports whether a type is a struct that stands for its fields, not
// for one value such as a time or an address.
func HasFields(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || IsTime(t) {
		return false
	}
	for field := range t.Fields() {
		// Its text methods may be only those of what it embeds.
		if field.Anonymous && t.NumField() > 1 {
			return true
		}
	}
	pointer := reflect.PointerTo(t)
	return !pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) &&
		!pointer.Implements(reflect.TypeFor[encoding.TextAppender]()) &&
		!pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// Fields returns the columns of an addressable struct, with those of the structs
// that it embeds. The tag of key tagKey renames a field, or with "-" leaves it out.
func Fields(record reflect.Value, tagKey string) (columns []Column) {
	for field, value := range record.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get(tagKey), ",")
		value = Undirected(reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem())
		switch {
		case name == "-" || field.Name == "_" || field.Type.Size() == 0:
		case field.Anonymous && name == "" && HasFields(value.Type()):
			columns = append(columns, Fields(value, tagKey)...)
		default:
			columns = append(columns, Column{Name: cmp.Or(name, field.Name), Value: value, Tag: field.Tag})
		}
	}
	return columns
}

// Undirected returns what is inside an mr.Desc, or else v.
func Undirected(v reflect.Value) reflect.Value {
	if t := v.Type(); t.Kind() == reflect.Struct && strings.HasPrefix(t.Name(), "Desc[") && t.NumField() == 1 && t.Field(0).Tag.Get("mr") == "desc" {
		return v.Field(0)
	}
	return v
}

// Columns lays a key and a value out as one row: a struct gives its fields, and
// anything else a column named "key" or "value".
func Columns(key, value reflect.Value, tagKey string) ([]Column, error) {
	var columns []Column
	for _, part := range []Column{{Name: "key", Value: Undirected(key)}, {Name: "value", Value: Undirected(value)}} {
		if HasFields(part.Value.Type()) {
			columns = append(columns, Fields(part.Value, tagKey)...)
		} else {
			columns = append(columns, part)
		}
	}
	return columns, CheckColumns(columns, tagKey)
}

// CheckColumns refuses a row whose columns could not be told apart by name.
func CheckColumns(columns []Column, tagKey string) error {
	if len(columns) == 0 {
		return fmt.Errorf("the record has no field to make a %s column of", tagKey)
	}
	for i, column := range columns {
		for _, earlier := range columns[:i] {
			if strings.EqualFold(column.Name, earlier.Name) {
				return fmt.Errorf("two columns would be named %q; rename one with a tag such as `%s:\"other\"`", column.Name, tagKey)
			}
		}
	}
	return nil
}

// FindColumn returns the index of the name that is spelled most like wanted, or
// -1, and whether another is spelled just as closely.
func FindColumn(names []string, wanted string) (index int, isAmbiguous bool) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold, sameWords} {
		matches := func(name string) bool { return same(name, wanted) }
		if index = slices.IndexFunc(names, matches); index >= 0 {
			return index, slices.ContainsFunc(names[index+1:], matches)
		}
	}
	return -1, false
}

// sameWords holds for UnitPrice, unit_price and "Unit price".
func sameWords(a, b string) bool {
	dropGap := func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return r
	}
	a, b = strings.Map(dropGap, a), strings.Map(dropGap, b)
	return a != "" && strings.EqualFold(a, b)
}
