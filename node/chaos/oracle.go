package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
)

// jobType is a job, and what it must give by code that shares nothing with the engine's.
type jobType struct {
	name    string
	program string
	// reducersPerSlot, if set, runs the reducers in that many waves.
	reducersPerSlot int
	// expect returns the output's lines, in any order.
	expect func(input []string) []string
	// isOrdered checks the order of the output, given as the lines of each part.
	isOrdered func(parts [][]string) bool
}

var (
	wordCountJob = &jobType{name: "wordcount", expect: countWords, isOrdered: func(parts [][]string) bool {
		return !slices.ContainsFunc(parts, func(lines []string) bool { return !slices.IsSorted(lines) })
	}}
	sortJob = &jobType{name: "sort", expect: slices.Clone[[]string], isOrdered: func(parts [][]string) bool {
		return slices.IsSorted(slices.Concat(parts...))
	}}
	scatterJob = &jobType{
		name: scatterName, program: ownProgram, reducersPerSlot: 3,
		expect: slices.Clone[[]string], isOrdered: inAnyOrder,
	}
	scatterTwiceJob = &jobType{name: scatterTwiceName, program: ownProgram, expect: slices.Clone[[]string], isOrdered: inAnyOrder}
)

func inAnyOrder([][]string) bool { return true }

// settings make 300 KB of input take several maps, spills and passes of merging.
func (t *jobType) settings(nodes int) spec.Settings {
	return spec.Settings{Reducers: max(3, t.reducersPerSlot*slotsPerNode*nodes), SplitBytes: 80 << 10, SortBytes: 32 << 10, MergeFactor: 3}
}

func countWords(input []string) (lines []string) {
	counts := map[string]int{}
	for _, line := range input {
		for word := range strings.FieldsSeq(line) {
			counts[word]++
		}
	}
	for word, count := range counts {
		lines = append(lines, fmt.Sprintf("%s\t%d", word, count))
	}
	return lines
}

// inputLines has frequent and rare words, and some lines more than once.
func inputLines(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 1))
	lines := make([]string, 6000)
	for i := range lines {
		words := make([]string, 1+random.IntN(12))
		for w := range words {
			word := random.IntN(1 + random.IntN(4000))
			words[w] = fmt.Sprintf("%s%x", strings.Repeat("w", word%9), word)
		}
		lines[i] = strings.Join(words, " ")
	}
	return lines
}

// judge says what is wrong with a job's part files, if anything.
func (t *jobType) judge(input, parts []string) error {
	surplus := map[string]int{}
	for _, line := range t.expect(input) {
		surplus[line]--
	}
	linesOf := make([][]string, len(parts))
	for i, part := range parts {
		for line := range strings.Lines(part) {
			line, isWhole := strings.CutSuffix(line, "\n")
			if !isWhole {
				return fmt.Errorf("part %d ends within a line", i)
			}
			linesOf[i] = append(linesOf[i], line)
			surplus[line]++
		}
	}
	var lacking, extra int
	var example string
	for line, count := range surplus {
		if lacking, extra = lacking+max(0, -count), extra+max(0, count); count != 0 {
			example = line
		}
	}
	switch {
	case lacking+extra > 0:
		return fmt.Errorf("it lacks %d lines and has %d too many, such as %.80q", lacking, extra, example)
	case !t.isOrdered(linesOf):
		return errors.New("its lines are out of order")
	}
	return nil
}
