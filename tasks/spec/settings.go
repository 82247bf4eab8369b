// Package spec is the vocabulary of jobs: their settings, the messages between
// their trackers, and their counters.
package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Limits that a job is refused for passing.
const (
	MaxReducers = 10_000
	MaxSplits   = 1_000_000
	MaxCounters = 1_000
	// MinTaskMemoryBytes leaves room for Go's runtime beside the sort.
	MinTaskMemoryBytes = 32 << 20
)

// Settings tune the engine. The zero value of each field asks for its default.
type Settings struct {
	// Reducers and SplitBytes default to what fills the cluster's slots.
	Reducers   int
	SplitBytes int64
	// TaskMemoryBytes defaults to one slot's share of its node's memory.
	TaskMemoryBytes int64
	// SortBytes is the part of that for buffering, combining and merging.
	SortBytes       int64
	SpillFraction   float64
	MergeFactor     int
	ParallelFetches int
	MaxAttempts     int
	// Codec compresses map output. By default it is snappy if that output may
	// leave its machine, and none otherwise: compressing costs more than a copy.
	Codec          string
	MaxRecordBytes int
}

// WithDefaults fills in the defaults that depend on neither input nor cluster.
func (s Settings) WithDefaults() Settings {
	// The last fifth keeps the map busy while the rest is written.
	s.SpillFraction = cmp.Or(s.SpillFraction, 0.8)
	// A run costs a merge one descriptor and 64 KiB, and a second pass costs far more.
	s.MergeFactor = cmp.Or(s.MergeFactor, 200)
	s.ParallelFetches = cmp.Or(s.ParallelFetches, 5)
	s.MaxAttempts = cmp.Or(s.MaxAttempts, 4)
	return s
}

// Check refuses settings that no job can run with.
func (s Settings) Check() error {
	s = s.WithDefaults()
	for _, rule := range []struct {
		holds bool
		text  string
	}{
		{s.Reducers >= 0 && s.Reducers <= MaxReducers, fmt.Sprintf("a job has 1 to %d reducers", MaxReducers)},
		{s.SplitBytes >= 0, "the split size must be positive"},
		{s.TaskMemoryBytes == 0 || s.TaskMemoryBytes >= MinTaskMemoryBytes, fmt.Sprintf("a task needs at least %dMiB of memory", MinTaskMemoryBytes>>20)},
		{s.SortBytes == 0 || s.SortBytes >= 4<<10, "the sort buffer needs at least 4KiB"},
		{s.SpillFraction >= 0.1 && s.SpillFraction <= 1, "the spill percent must be from 0.1 to 1"},
		{s.MergeFactor >= 2 && s.MergeFactor <= 1000, "the merge factor must be from 2 to 1000"},
		{s.ParallelFetches >= 1 && s.ParallelFetches <= 100, "parallel copies must be from 1 to 100"},
		{s.MaxAttempts >= 1, "a task needs at least one attempt"},
		{slices.Contains([]string{"", "none", "snappy"}, s.Codec), "the map output codec must be snappy or none"},
		{s.MaxRecordBytes >= 0 && s.MaxRecordBytes <= 512<<20, "the record limit must be at most 512MiB"},
	} {
		if !rule.holds {
			return ErrBadRequest.Errorf("%s", rule.text)
		}
	}
	return nil
}

// properties is the one table of names for -D. They are Hadoop's, where it has one.
var properties = map[string]func(*Settings, string) error{
	"mapreduce.task.io.sort.mb": func(s *Settings, text string) error {
		mebibytes, err := strconv.ParseFloat(text, 64)
		s.SortBytes = int64(mebibytes * (1 << 20))
		return err
	},
	"mapreduce.map.sort.spill.percent": func(s *Settings, text string) (err error) {
		s.SpillFraction, err = strconv.ParseFloat(text, 64)
		return err
	},
	"mapreduce.map.output.compress.codec": func(s *Settings, text string) error {
		s.Codec = text
		return nil
	},
	"mapreduce.task.io.sort.factor":           wholeNumber(func(s *Settings) *int { return &s.MergeFactor }),
	"mapreduce.reduce.shuffle.parallelcopies": wholeNumber(func(s *Settings) *int { return &s.ParallelFetches }),
	"mrnode.task.max.attempts":                wholeNumber(func(s *Settings) *int { return &s.MaxAttempts }),
	"mrnode.record.max.bytes":                 wholeNumber(func(s *Settings) *int { return &s.MaxRecordBytes }),
}

func wholeNumber(field func(*Settings) *int) func(*Settings, string) error {
	return func(s *Settings, text string) (err error) {
		*field(s), err = strconv.Atoi(text)
		return err
	}
}

// Set changes the setting that a property names.
func (s *Settings) Set(property, value string) error {
	set, known := properties[property]
	if !known {
		return ErrBadRequest.Errorf("unknown property %q; the properties are %s", property, strings.Join(slices.Sorted(maps.Keys(properties)), ", "))
	}
	if set(s, value) != nil {
		return ErrBadRequest.Errorf("property %s needs a number, not %q", property, value)
	}
	return nil
}
