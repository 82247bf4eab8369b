package streaming

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/mrnode/mrnode/tasks/format"
)

// aggregator is one function of `-reducer aggregate`, for one key at a time.
type aggregator interface {
	reset()
	add(value []byte) error
	// appendResult is for the reducer.
	appendResult(dst []byte) []byte
}

// itemized is an aggregator whose result cannot be added to another, so that a
// combiner must pass on its items.
type itemized interface {
	eachItem(yield func(value []byte))
}

type function struct {
	name string
	aggregator
}

func newFunctions() []function {
	return []function{
		{"LongValueSum", &longValue{merge: func(a, b int64) int64 { return a + b }}},
		{"LongValueMax", &longValue{initial: math.MinInt64, merge: func(a, b int64) int64 { return max(a, b) }}},
		{"LongValueMin", &longValue{initial: math.MaxInt64, merge: func(a, b int64) int64 { return min(a, b) }}},
		{"DoubleValueSum", new(doubleSum)},
		{"StringValueMax", &stringValue{sign: 1}},
		{"StringValueMin", &stringValue{sign: -1}},
		{"UniqValueCount", &uniqueCount{}},
		{"ValueHistogram", &histogram{}},
	}
}

func findFunction(functions []function, name []byte) aggregator {
	for _, f := range functions {
		if len(name) == len(f.name) && bytes.EqualFold(name, []byte(f.name)) {
			return f.aggregator
		}
	}
	return nil
}

// aggregate is ValueAggregatorReducer, or ValueAggregatorCombiner.
type aggregate struct{ isCombiner bool }

func (a aggregate) reduce(_ *task, in *sorted, out *outlet) error {
	functions := newFunctions()
	var key, result []byte
	for in.hasRecord && out.failure() == nil {
		key = append(key[:0], in.key()...)
		name, id, hasName := bytes.Cut(key, []byte(":"))
		f := findFunction(functions, name)
		if !hasName || f == nil {
			return unknownFunction(key, functions)
		}
		f.reset()
		for isSame := true; isSame; isSame = in.hasRecord && !in.StartsGroup() {
			if err := f.add(in.Value()); err != nil {
				return fmt.Errorf("aggregate: the value %s of key %s %w", format.Excerpt(string(in.Value())), format.Excerpt(string(key)), err)
			}
			in.advance()
		}
		if items, isItemized := f.(itemized); isItemized && a.isCombiner {
			items.eachItem(func(value []byte) { out.emit(key, value) })
		} else if result = f.appendResult(result[:0]); a.isCombiner {
			out.emit(key, result)
		} else {
			out.emit(javaText(id), result)
		}
	}
	return out.failure()
}

func unknownFunction(key []byte, functions []function) error {
	var names []string
	for _, f := range functions {
		names = append(names, f.name)
	}
	return fmt.Errorf("aggregate: the key %s must start with a function and a colon; the functions are %v", format.Excerpt(string(key)), names)
}

type longValue struct {
	initial, value int64
	merge          func(a, b int64) int64
}

func (l *longValue) reset() { l.value = l.initial }

func (l *longValue) add(value []byte) error {
	n, err := parseLong(value)
	l.value = l.merge(l.value, n)
	return err
}

func (l *longValue) appendResult(dst []byte) []byte { return strconv.AppendInt(dst, l.value, 10) }

type doubleSum float64

func (d *doubleSum) reset() { *d = 0 }

func (d *doubleSum) add(value []byte) error {
	n, err := parseDouble(value)
	*d += doubleSum(n)
	return err
}

func (d *doubleSum) appendResult(dst []byte) []byte { return appendDouble(dst, float64(*d)) }

type stringValue struct {
	sign  int
	best  []byte
	isSet bool
}

func (s *stringValue) reset() { s.isSet = false }

func (s *stringValue) add(value []byte) error {
	if value = javaText(value); !s.isSet || compareUTF16(value, s.best) == s.sign {
		s.best, s.isSet = append(s.best[:0], value...), true
	}
	return nil
}

func (s *stringValue) appendResult(dst []byte) []byte { return append(dst, s.best...) }

// tally holds one key's distinct items in memory, as Hadoop does.
type tally struct {
	places map[string]int
	counts []int64
}

func (t *tally) reset() {
	// Clearing a map takes as long as it was ever large.
	if t.places == nil || len(t.counts) > 64 {
		t.places = map[string]int{}
	}
	clear(t.places)
	t.counts = t.counts[:0]
}

func (t *tally) count(item []byte, n int64) {
	item = javaText(item)
	place, isKnown := t.places[string(item)]
	if !isKnown {
		place, t.counts = len(t.counts), append(t.counts, 0)
		t.places[string(item)] = place
	}
	t.counts[place] += n
}

// items are sorted, so that a map that runs again gives the same output.
func (t *tally) items() []string { return slices.Sorted(maps.Keys(t.places)) }

type uniqueCount struct{ tally }

func (u *uniqueCount) add(value []byte) error {
	u.count(value, 1)
	return nil
}

func (u *uniqueCount) appendResult(dst []byte) []byte {
	return strconv.AppendInt(dst, int64(len(u.counts)), 10)
}

func (u *uniqueCount) eachItem(yield func([]byte)) {
	var value []byte
	for _, item := range u.items() {
		value = append(value[:0], item...)
		yield(value)
	}
}

type histogram struct{ tally }

func (h *histogram) add(value []byte) error {
	tab := bytes.LastIndexByte(value, '\t')
	if tab < 0 {
		h.count(value, 1)
		return nil
	}
	n, err := parseLong(value[tab+1:])
	if err != nil {
		return fmt.Errorf("ends with a count that %w", err)
	}
	h.count(value[:tab], n)
	return nil
}

func (h *histogram) appendResult(dst []byte) []byte {
	counts := h.counts
	slices.Sort(counts)
	var total int64
	for _, n := range counts {
		total += n
	}
	mean, squares := float64(total)/float64(len(counts)), 0.0
	for _, n := range counts {
		distance := float64(n) - mean
		// The conversion forbids a fused multiply-add, which would round otherwise than Java.
		squares += float64(distance * distance)
	}
	for _, n := range [...]int64{int64(len(counts)), counts[0], counts[len(counts)/2], counts[len(counts)-1]} {
		dst = append(strconv.AppendInt(dst, n, 10), '\t')
	}
	return appendDouble(append(appendDouble(dst, mean), '\t'), math.Sqrt(squares/float64(len(counts))))
}

func (h *histogram) eachItem(yield func([]byte)) {
	var value []byte
	for _, item := range h.items() {
		value = strconv.AppendInt(append(append(value[:0], item...), '\t'), h.counts[h.places[item]], 10)
		yield(value)
	}
}
