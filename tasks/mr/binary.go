package mr

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// coder converts the value at one address to and from bytes that sort as the
// value does:
//
//	integer  0x80+n, or 0x7F-n if negative; then its n low bytes, big-endian
//	float    its bits, big-endian, all flipped if negative and else the sign bit
//	string   its bytes with 00 as 00 FF, then 00 01; or as they are, if nothing follows
//	time     seconds and nanoseconds, and in a value the zone's offset
//	slice    01 before each element, then 00
//	struct   its fields in turn; a descending one with every bit flipped
type coder struct {
	put func(dst []byte) []byte
	// get returns the bytes that follow the value.
	get func(src []byte) []byte
}

// binding is a coder and a text form for the value at one address.
type binding func(v reflect.Value, role role) (coder, textFunc)

// scalars has the kinds that hold one number.
var scalars = map[reflect.Kind]binding{
	reflect.Bool: bindBool,
	reflect.Int:  bindInteger[int], reflect.Int8: bindInteger[int8], reflect.Int16: bindInteger[int16],
	reflect.Int32: bindInteger[int32], reflect.Int64: bindInteger[int64],
	reflect.Uint: bindInteger[uint], reflect.Uint8: bindInteger[uint8], reflect.Uint16: bindInteger[uint16],
	reflect.Uint32: bindInteger[uint32], reflect.Uint64: bindInteger[uint64],
	reflect.Float32: bindFloat[float32], reflect.Float64: bindFloat[float64],
}

func bindCoder(v reflect.Value, role role, d *decoder, isLast bool) coder {
	switch t := v.Type(); {
	case scalars[t.Kind()] != nil:
		c, _ := scalars[t.Kind()](v, role)
		return c
	case isBytes(t):
		return bindBytes(v, d, isLast)
	case isTime(t):
		return bindTime(addressOf[time.Time](v), role)
	case t.Kind() == reflect.Slice:
		return bindSlice(v, role, d)
	}
	return bindParts(v, role, d, isLast)
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

func appendInteger[N integer](dst []byte, n N) []byte {
	var sign uint64
	if n < 0 {
		sign = math.MaxUint64
	}
	size := (bits.Len64(uint64(n)^sign) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(0x80+size)^byte(sign)), uint64(n)<<(64-8*uint(size)))
	return dst[:len(dst)-8+size]
}

func readInteger(src []byte) (int64, []byte) {
	n := int64(int8(^src[0]) >> 7) // all ones if negative
	size := int(src[0]^byte(n)) - 0x80
	for _, b := range src[1 : 1+size] {
		n = n<<8 | int64(b)
	}
	return n, src[1+size:]
}

func bindInteger[N integer](v reflect.Value, _ role) (coder, textFunc) {
	held := addressOf[N](v)
	return coder{
		put: func(dst []byte) []byte { return appendInteger(dst, *held) },
		get: func(src []byte) []byte {
			n, rest := readInteger(src)
			*held = N(n)
			return rest
		},
	}, integerText(held)
}

func bindBool(v reflect.Value, role role) (coder, textFunc) {
	asByte, _ := bindInteger[uint8](v, role)
	return asByte, boolText(addressOf[bool](v))
}

func bindFloat[F float32 | float64](v reflect.Value, role role) (coder, textFunc) {
	held := addressOf[F](v)
	const signBit = 1 << 63
	return coder{
		put: func(dst []byte) []byte {
			f := float64(*held)
			raw := math.Float64bits(f)
			switch {
			case role == asKey && f == 0:
				raw = 0
			case role == asKey && math.IsNaN(f):
				raw = math.MaxUint64 // one key, which sorts first, as cmp.Compare has it
			}
			return binary.BigEndian.AppendUint64(dst, raw^(uint64(int64(raw)>>63)|signBit))
		},
		get: func(src []byte) []byte {
			raw := binary.BigEndian.Uint64(src)
			*held = F(math.Float64frombits(raw ^ (uint64(int64(^raw)>>63) | signBit)))
			return src[8:]
		},
	}, floatText(held)
}

func bindTime(held *time.Time, role role) coder {
	zone, zoneOffset := time.UTC, int64(0)
	return coder{
		put: func(dst []byte) []byte {
			dst = appendInteger(appendInteger(dst, held.Unix()), held.Nanosecond())
			if role == asValue {
				_, offset := held.Zone()
				dst = appendInteger(dst, offset)
			}
			return dst
		},
		get: func(src []byte) []byte {
			seconds, src := readInteger(src)
			nanoseconds, src := readInteger(src)
			var offset int64
			if role == asValue {
				offset, src = readInteger(src)
			}
			if offset != zoneOffset {
				if zone, zoneOffset = time.UTC, offset; offset != 0 {
					zone = time.FixedZone("", int(offset))
				}
			}
			*held = time.Unix(seconds, nanoseconds).In(zone)
			return src
		},
	}
}

func bindBytes(v reflect.Value, d *decoder, isLast bool) coder {
	asString := addressOf[string](v) // a slice starts as a string does
	var asSlice *[]byte
	if v.Kind() == reflect.Slice {
		asSlice = addressOf[[]byte](v)
	}
	set := func(owned []byte) {
		if asSlice != nil {
			*asSlice = owned
		} else {
			*asString = unsafe.String(unsafe.SliceData(owned), len(owned))
		}
	}
	if isLast {
		return coder{
			put: func(dst []byte) []byte { return append(dst, *asString...) },
			get: func(src []byte) []byte {
				if !d.borrows {
					src = d.keep(src)
				}
				set(src)
				return nil
			},
		}
	}
	var plain []byte
	return coder{
		put: func(dst []byte) []byte {
			rest := bytesOf(*asString)
			for zero := bytes.IndexByte(rest, 0); zero >= 0; zero = bytes.IndexByte(rest, 0) {
				dst, rest = append(append(dst, rest[:zero]...), 0, 0xFF), rest[zero+1:]
			}
			return append(append(dst, rest...), 0, 1)
		},
		get: func(src []byte) []byte {
			plain = plain[:0]
			for isEscape := true; isEscape; {
				zero := bytes.IndexByte(src, 0)
				plain, isEscape, src = append(plain, src[:zero+1]...), src[zero+1] == 0xFF, src[zero+2:]
			}
			set(d.keep(plain[:len(plain)-1]))
			return src
		},
	}
}

// bindSlice is the one place that reflects for each record: elements have no
// fixed address.
func bindSlice(v reflect.Value, role role, d *decoder) coder {
	element := reflect.New(v.Type().Elem()).Elem()
	each := bindCoder(element, role, d, false)
	return coder{
		put: func(dst []byte) []byte {
			for i := range v.Len() {
				element.Set(v.Index(i))
				dst = each.put(append(dst, 1))
			}
			return append(dst, 0)
		},
		get: func(src []byte) []byte {
			v.SetZero()
			for n := 0; src[0] == 1; n++ {
				src = each.get(src[1:])
				v.Grow(1)
				v.SetLen(n + 1)
				v.Index(n).Set(element)
			}
			return src[1:]
		},
	}
}

func bindParts(v reflect.Value, role role, d *decoder, isLast bool) coder {
	parts := partsOf(v)
	coders := make([]coder, len(parts))
	for i, part := range parts {
		if role == asKey && v.Kind() == reflect.Struct && v.Type().Field(i).Tag.Get("mr") == "desc" {
			coders[i] = descending(bindCoder(part, role, d, false))
		} else {
			coders[i] = bindCoder(part, role, d, isLast && i == len(parts)-1)
		}
	}
	return coder{
		put: func(dst []byte) []byte {
			for i := range coders {
				dst = coders[i].put(dst)
			}
			return dst
		},
		get: func(src []byte) []byte {
			for i := range coders {
				src = coders[i].get(src)
			}
			return src
		},
	}
}

func descending(ascending coder) coder {
	var flipped []byte
	return coder{
		put: func(dst []byte) []byte {
			start := len(dst)
			dst = ascending.put(dst)
			flip(dst[start:], dst[start:])
			return dst
		},
		get: func(src []byte) []byte {
			flipped = slices.Grow(flipped[:0], len(src))[:len(src)]
			flip(flipped, src)
			return src[len(src)-len(ascending.get(flipped)):]
		},
	}
}

func flip(dst, src []byte) {
	for i, b := range src {
		dst[i] = ^b
	}
}
