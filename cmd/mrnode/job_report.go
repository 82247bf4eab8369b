package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mrnode/mrnode/tasks/spec"
)

// jobReport tells the user how a job goes: with a live bar on a terminal, and
// otherwise with an occasional line.
type jobReport struct {
	out          io.Writer
	isTerminal   bool
	countersFile string
	began        time.Time
	lastLineAt   time.Time
}

const progressLineInterval = 5 * time.Second

func newJobReport(out io.Writer, countersFile string) *jobReport {
	now := time.Now()
	return &jobReport{out: out, isTerminal: isTerminal(out), countersFile: countersFile, began: now, lastLineAt: now}
}

const clearLine = "\r\x1b[K"

func (r *jobReport) progress(status spec.Status) {
	switch {
	case r.isTerminal:
		fmt.Fprintf(r.out, "%s%s  %s", clearLine, describePhases(status, bar), time.Since(r.began).Round(time.Second))
	case time.Since(r.lastLineAt) >= progressLineInterval:
		r.lastLineAt = time.Now()
		fmt.Fprintf(r.out, "%s: %s\n", status.ID, describePhases(status, percent))
	}
}

func describePhases(status spec.Status, show func(fraction float64) string) string {
	text := fmt.Sprintf("map %s %d/%d", show(status.Maps.Progress), status.Maps.Done, status.Maps.Total)
	if status.Reduces.Total > 0 {
		text += fmt.Sprintf("  reduce %s %d/%d", show(status.Reduces.Progress), status.Reduces.Done, status.Reduces.Total)
	}
	return text
}

func percent(fraction float64) string { return fmt.Sprintf("%d%%", int(100*fraction)) }

func bar(fraction float64) string {
	const width = 16
	filled := int(width * min(1, fraction))
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

// finish returns the error that the command ends with.
func (r *jobReport) finish(status spec.Status, err error) error {
	if r.isTerminal {
		fmt.Fprint(r.out, clearLine)
	}
	if err != nil {
		return err
	}
	if r.countersFile != "" {
		err = r.writeCounters(status.Counters)
	}
	switch status.State {
	case spec.Failed:
		return errors.Join(fmt.Errorf("%s failed: %s", status.ID, status.Error), err)
	case spec.Killed:
		return errors.Join(fmt.Errorf("%s was killed", status.ID), err)
	}
	counters, records := status.Counters, spec.ReduceOutputRecords
	if status.Reduces.Total == 0 {
		records = spec.MapOutputRecords
	}
	fmt.Fprintf(r.out, "%s succeeded: read %s records (%s), wrote %s (%s) to %s\n", status.ID,
		humanize.Comma(counters.Get(spec.MapInputRecords)), humanize.IBytes(uint64(counters.Get(spec.BytesRead))),
		humanize.Comma(counters.Get(records)), humanize.IBytes(uint64(counters.Get(spec.BytesWritten))), status.Output)
	return err
}

func (r *jobReport) writeCounters(counters spec.Counters) error {
	encoded, err := json.MarshalIndent(counters, "", "  ")
	if err == nil {
		err = os.WriteFile(r.countersFile, append(encoded, '\n'), 0o666)
	}
	if err != nil {
		return fmt.Errorf("--counters-json: %w", err)
	}
	return nil
}
