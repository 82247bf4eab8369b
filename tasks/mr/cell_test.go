package mr

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// checkOrder checks that encoded keys sort as compare says, and decode to equal keys.
func checkOrder[T any](t *testing.T, compare func(a, b T) int, random func(r *rand.Rand) T) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	c := newCell[T](asKey)
	encode := func(key T) []byte {
		c.held = key
		return bytes.Clone(c.encode())
	}
	for range 5000 {
		a, b := random(r), random(r)
		encodedA, encodedB := encode(a), encode(b)
		if got, want := bytes.Compare(encodedA, encodedB), compare(a, b); got != want {
			t.Fatalf("%#v and %#v compare as %d when encoded, not %d", a, b, got, want)
		}
		if c.decode(encodedA); compare(c.held, a) != 0 {
			t.Fatalf("%#v came back as %#v", a, c.held)
		}
	}
}

func anyInt(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) }

func anyText(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(4) {
		text.WriteByte("\x00\x01a\xff"[r.IntN(4)])
	}
	return text.String()
}

func anyFloat(r *rand.Rand) float64 {
	special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(r.Uint64())}
	return special[min(r.IntN(12), len(special)-1)]
}

func anyTime(r *rand.Rand) time.Time {
	return time.Unix(anyInt(r)>>24, r.Int64N(3)*499_999_999).In(time.FixedZone("", 1800*r.IntN(3)))
}

func TestKeysSortInTheirNaturalOrder(t *testing.T) {
	checkOrder(t, cmp.Compare, anyInt)
	checkOrder(t, cmp.Compare, func(r *rand.Rand) int8 { return int8(r.Int()) })
	checkOrder(t, cmp.Compare, func(r *rand.Rand) uint64 { return uint64(anyInt(r)) })
	checkOrder(t, cmp.Compare, func(r *rand.Rand) time.Duration { return time.Duration(anyInt(r)) })
	checkOrder(t, cmp.Compare, anyFloat)
	checkOrder(t, cmp.Compare, func(r *rand.Rand) float32 { return float32(anyFloat(r)) })
	checkOrder(t, cmp.Compare, anyText)
	checkOrder(t, bytes.Compare, func(r *rand.Rand) []byte { return []byte(anyText(r)) })
	checkOrder(t, time.Time.Compare, anyTime)
	checkOrder(t, slices.Compare, func(r *rand.Rand) []string { return []string{anyText(r), anyText(r)}[:r.IntN(3)] })
	checkOrder(t, func(a, b Desc[string]) int { return cmp.Compare(b.Value, a.Value) },
		func(r *rand.Rand) Desc[string] { return Desc[string]{anyText(r)} })
	checkOrder(t, netip.Addr.Compare, func(r *rand.Rand) netip.Addr { return netip.AddrFrom4([4]byte{byte(r.IntN(2)), 0, byte(r.Int())}) })
	checkOrder(t, func(a, b [2]byte) int { return bytes.Compare(a[:], b[:]) }, func(r *rand.Rand) [2]byte { return [2]byte{byte(r.IntN(2)), byte(r.Int())} })

	type visit struct {
		user   string
		isNew  bool
		Score  int16 `mr:"desc"`
		Places Desc[[2]string]
		Page   []byte
	}
	checkOrder(t, func(a, b visit) int {
		asNumber := map[bool]int{true: 1}
		return cmp.Or(cmp.Compare(a.user, b.user), cmp.Compare(asNumber[a.isNew], asNumber[b.isNew]), cmp.Compare(b.Score, a.Score),
			slices.Compare(b.Places.Value[:], a.Places.Value[:]), bytes.Compare(a.Page, b.Page))
	}, func(r *rand.Rand) visit {
		return visit{anyText(r), r.IntN(2) == 0, int16(r.IntN(3) - 1), Desc[[2]string]{[2]string{anyText(r), anyText(r)}}, []byte(anyText(r))}
	})
}

func TestValuesKeepZonesAndSigns(t *testing.T) {
	type value struct {
		At   time.Time
		Zero float64
	}
	c := newCell[value](asValue)
	c.held = value{time.Date(2027, 1, 2, 23, 30, 0, 5, time.FixedZone("", -5*3600)), math.Copysign(0, -1)}
	encoded := bytes.Clone(c.encode())
	c.held = value{}
	if c.decode(encoded); c.describe() != `"2027-01-02T23:30:00.000000005-05:00\t-0"` {
		t.Errorf("got %s", c.describe())
	}
}

func TestDecodedRecordsAreSafeToKeep(t *testing.T) {
	type value struct {
		Name  string
		Ranks []int
		Data  []byte
	}
	c := newCell[value](asValue)
	var kept, want []value
	for i := range 5000 {
		want = append(want, value{strings.Repeat("n", i%30), []int{i}, []byte{byte(i), 7}})
		c.held = want[i]
		c.decode(c.encode())
		kept = append(kept, c.held)
		_ = append(c.held.Data, "must not reach the next record"...)
		c.held = value{}
	}
	if !reflect.DeepEqual(kept, want) {
		t.Error("a later record changed an earlier one")
	}
}

func TestNestedValuesComeBackWhole(t *testing.T) {
	type stamped struct {
		time.Time // whose binary methods must not stand for the whole
		Count     int
	}
	type value struct {
		From    netip.Addr
		Age     *int
		Tags    map[string][]int
		Rows    [][]string
		Seen    stamped
		Nothing []None
	}
	r := rand.New(rand.NewPCG(7, 7))
	random := func() value {
		v := value{From: netip.MustParseAddr([]string{"10.0.0.1", "::1", "fe80::1%eth0"}[r.IntN(3)]), Tags: map[string][]int{}}
		v.Seen = stamped{time.Unix(r.Int64N(1e9), 0).UTC(), r.Int()}
		for range r.IntN(3) {
			v.Age, v.Nothing = new(r.Int()), append(v.Nothing, None{})
			v.Tags[anyText(r)] = r.Perm(1 + r.IntN(1+r.IntN(1500)))
			v.Rows = append(v.Rows, []string{anyText(r), anyText(r)})
		}
		return v
	}
	c := newCell[value](asValue)
	var got, want []value
	for i := range 500 {
		want = append(want, random())
		c.held = want[i]
		encoded := bytes.Clone(c.encode())
		if c.decode(encoded); !bytes.Equal(c.encode(), encoded) {
			t.Fatal("equal values have different bytes")
		}
		got = append(got, c.held)
		for _, row := range c.held.Rows {
			_ = append(row, "must not reach the next row")
		}
	}
	runtime.GC()
	if !reflect.DeepEqual(got, want) {
		t.Error("the values differ")
	}
}

func textOf[T any](value T) string {
	c := newCell[T](asValue)
	c.held = value
	text, _ := c.appendText(nil)
	return string(text)
}

func TestText(t *testing.T) {
	type point struct{ X, Y int }
	type row struct {
		name   string
		Skip   None
		Took   time.Duration
		Points []point
		Top    Desc[float32]
		OK     bool
	}
	for got, want := range map[string]string{
		textOf(row{"a b", None{}, time.Second, []point{{1, -2}, {3, 4}}, Desc[float32]{0.1}, true}): "a b\t1s\t1 -2,3 4\t0.1\ttrue",
		textOf(uint64(math.MaxUint64)):                 "18446744073709551615",
		textOf(1234567890.5):                           "1234567890.5",
		textOf(map[string]*int{"b": nil, "a": new(1)}): "a 1,b ",
		textOf(1e-9): "1e-09",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnusableTypesAreNamed(t *testing.T) {
	type tree struct{ Children []tree }
	for part, refused := range map[string]reflect.Type{
		"the error in it":           reflect.TypeFor[struct{ Causes map[string]error }](),
		"the chan int in it":        reflect.TypeFor[[]*chan int](),
		"mr.tree that holds itself": reflect.TypeFor[tree](),
		"unexported pointer next":   reflect.TypeFor[struct{ next *int }](),
	} {
		if err := checkType(refused); err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%v: got %v", refused, err)
		}
	}
}

func TestWordsAgreeWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 20_000 {
		text, spaceEvery := make([]byte, r.IntN(200)), 1+r.IntN(100)
		for i := range text {
			if text[i] = byte(r.Int()); r.IntN(spaceEvery) == 0 {
				text[i] = " \t\n\v\f\r"[r.IntN(6)]
			}
		}
		want := strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
		if got := slices.Collect(Words(string(text))); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q", text, got)
		}
	}
}
