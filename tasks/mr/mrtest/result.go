package mrtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Result is what a job has written and counted.
type Result struct {
	// Files has the output's contents by path, as in "day=2026-01-02/part-00000".
	Files map[string]string

	t        testing.TB
	records  []record
	counters spec.Counters
}

// record is one output record in the default text form, whatever its format.
type record struct{ folder, text string }

func (r record) String() string {
	if r.folder == "" {
		return fmt.Sprintf("%.300q", r.text)
	}
	return fmt.Sprintf("%.300q in %s", r.text, r.folder)
}

// Lines returns the records at the top of the output, part after part. Each is
// the key, a tab and the value, whatever the job's format.
func (r *Result) Lines() []string { return r.LinesIn("") }

// LinesIn is [Result.Lines] for a folder inside the output.
func (r *Result) LinesIn(folder string) (lines []string) {
	for _, record := range r.records {
		if record.folder == folder {
			lines = append(lines, record.text)
		}
	}
	return lines
}

// Counter returns one of the job's counters, or 0.
func (r *Result) Counter(group, name string) int64 { return r.counters[group][name] }

// Want fails the test unless [Result.Lines] are these, in this order.
func (r *Result) Want(lines ...string) {
	r.t.Helper()
	r.WantIn("", lines...)
}

// WantIn is [Result.Want] for a folder inside the output.
func (r *Result) WantIn(folder string, lines ...string) {
	r.t.Helper()
	got := r.LinesIn(folder)
	if slices.Equal(got, lines) {
		return
	}
	same := 0
	for same < min(len(got), len(lines)) && got[same] == lines[same] {
		same++
	}
	r.t.Errorf("the job wrote %d records, and %d were wanted; from record %d on,\ngot:%s\nwant:%s",
		len(got), len(lines), same+1, excerpt(got[same:]), excerpt(lines[same:]))
}

func excerpt(lines []string) string {
	const most = 10
	if len(lines) == 0 {
		return " nothing"
	}
	var text strings.Builder
	for _, line := range lines[:min(len(lines), most)] {
		fmt.Fprintf(&text, "\n  %.300q", line)
	}
	if len(lines) > most {
		fmt.Fprintf(&text, "\n  and %d more", len(lines)-most)
	}
	return text.String()
}
