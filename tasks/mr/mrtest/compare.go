package mrtest

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The order of a sum changes its last digits. These admit float32 too.
const (
	relativeTolerance = 1e-5
	absoluteTolerance = 1e-9
)

var number = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)

// isSimilar reports whether two texts are equal but for the rounding of fractions.
func isSimilar(a, b string) bool {
	return a == b || slices.Equal(number.Split(a, -1), number.Split(b, -1)) &&
		slices.EqualFunc(number.FindAllString(a, -1), number.FindAllString(b, -1), isNear)
}

func isNear(a, b string) bool {
	if a == b || !strings.ContainsAny(a+b, ".e") {
		return a == b
	}
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return math.Abs(x-y) <= absoluteTolerance+relativeTolerance*max(math.Abs(x), math.Abs(y))
}

// firstDifference compares records in any order, and describes one of each
// side that the other lacks.
func firstDifference(a, b []record) (onlyInA, onlyInB string, differs bool) {
	a, b = without(a, b), without(b, a)
	for ; len(a) > 0; a = a[1:] {
		match := slices.IndexFunc(b, func(other record) bool { return a[0].folder == other.folder && isSimilar(a[0].text, other.text) })
		switch {
		case match < 0:
			return describeFirst(a), describeFirst(b), true
		case match == 0:
			b = b[1:]
		default:
			b = slices.Delete(b, match, match+1)
		}
	}
	return describeFirst(a), describeFirst(b), len(b) > 0
}

// without returns, in order, the records that are left once each of others has cancelled one.
func without(records, others []record) (left []record) {
	counts := map[record]int{}
	for _, other := range others {
		counts[other]++
	}
	for _, r := range records {
		if counts[r]--; counts[r] < 0 {
			left = append(left, r)
		}
	}
	slices.SortFunc(left, func(a, b record) int { return cmp.Or(cmp.Compare(a.folder, b.folder), cmp.Compare(a.text, b.text)) })
	return left
}

func describeFirst(records []record) string {
	if len(records) == 0 {
		return "no such record"
	}
	return records[0].String()
}
