package format

import "reflect"

// Slab hands out variables of one type, many to an allocation.
type Slab struct {
	sliceType reflect.Type
	slice     reflect.Value
	used      int
}

// NewSlab returns a slab of variables of type t.
func NewSlab(t reflect.Type) *Slab {
	sliceType := reflect.SliceOf(t)
	return &Slab{sliceType: sliceType, slice: reflect.Zero(sliceType)}
}

// Copy returns a pointer to a new variable that equals v.
func (s *Slab) Copy(v reflect.Value) reflect.Value {
	if s.used == s.slice.Len() {
		const slabBytes = 4 << 10
		count := 1 + slabBytes/int(1+v.Type().Size())
		s.slice, s.used = reflect.MakeSlice(s.sliceType, count, count), 0
	}
	variable := s.slice.Index(s.used)
	s.used++
	variable.Set(v)
	return variable.Addr()
}
