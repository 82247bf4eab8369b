package main

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

func TestASummarySaysWhereTheTimeWent(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(1e9+int64(seconds), 0) }
	status := spec.Status{State: spec.Succeeded, Output: "/out", Stages: 1, Notes: []string{"all.gz cannot be split"}, Submitted: at(0), Ended: at(95), Progress: spec.Progress{
		Maps:       spec.Phase{Total: 10, Done: 10, Began: at(1), Ended: at(71), MeanElapsed: 16 * time.Second},
		Reduces:    spec.Phase{Total: 4, Done: 4, Began: at(9), Ended: at(95)},
		SlowestMap: spec.SlowMap{File: "/logs/all.gz", Bytes: 2 << 30, Elapsed: 70 * time.Second},
		Skew: spec.Skew{MeanBytes: 100 << 20, Largest: []spec.Partition{
			{Index: 2, Bytes: 310 << 20, Records: 9_000_000, Elapsed: 24 * time.Second}, {Index: 0, Bytes: 40 << 20},
		}},
		Counters: spec.Counters{},
	}}
	for counter, n := range map[spec.Counter]int64{
		spec.DataLocalMaps: 11, spec.OtherLocalMaps: 1, spec.Spills: 25, spec.SpilledRecords: 24_000_000, spec.MapMaterializedBytes: 400 << 20,
		spec.FailedMaps: 1, spec.SpeculativeAttempts: 1, spec.SkippedRecords: 3,
	} {
		status.Counters.Add(counter, n)
	}
	want := `  time     1m35s: 1s to start, 1m10s map, 24s reduce
  maps     11 data-local, 1 remote
  shuffle  400 MiB; 25 spills, 24,000,000 records written
  retries  1 failed, 1 speculative (0 won)
  skew     the largest of 4 partitions is 3.1 times their mean of 100 MiB
           reduce-2: 310 MiB, 9,000,000 records, 24s
  slowest  map-0 took 1m10s, and the others 10s; it has 2.0 GiB, from /logs/all.gz, which cannot be split
  note     all.gz cannot be split
  skipped  3 bad records, set aside in /out/_skipped
`
	if got := summarize(status, time.Time{}).String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	status.SlowestMap.File = "/logs/all.bz2"
	if got := summarize(status, time.Time{}).String(); !strings.Contains(got, "from /logs/all.bz2\n") {
		t.Errorf("bzip2 may have been split:\n%s", got)
	}

	status.Maps.MeanElapsed = 60 * time.Second
	if got := summarize(status, time.Time{}).String(); strings.Contains(got, "slowest") {
		t.Errorf("a map like all the others is blamed:\n%s", got)
	}
	queued := spec.Status{State: spec.Queued, Submitted: at(0), Progress: spec.Progress{Waiting: "its turn"}}
	if got := summarize(queued, at(5)).String(); got != "  time     5s\n  waiting  for its turn\n" {
		t.Errorf("a queued job has\n%s", got)
	}
}

func TestUsersTextCannotSteerATerminal(t *testing.T) {
	const text, want = "\x1b]0;title\a é日本😀 \u009b2J \xff \u202e \"\\\ta\rb\n", `\x1b]0;title\a é日本😀 \u009b2J \xff \u202e "\` + "\ta\\rb\n"
	for size := 1; size <= len(text); size++ {
		var out bytes.Buffer
		w := &plainWriter{out: &out}
		for piece := range slices.Chunk([]byte(text), size) {
			_, _ = w.Write(piece)
		}
		if out.String() != want {
			t.Fatalf("in pieces of %d bytes: got %q, want %q", size, &out, want)
		}
	}
}

func TestANoteIsToldOnce(t *testing.T) {
	var out bytes.Buffer
	report := newJobReport(&out, "")
	report.progress(spec.Status{State: spec.Running, Notes: []string{"early advice"}})
	if err := report.finish(spec.Status{State: spec.Succeeded, Notes: []string{"early advice", "late advice"}}, nil); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "early advice") != 1 || strings.Count(got, "late advice") != 1 {
		t.Errorf("each note should appear once in:\n%s", got)
	}
}

func TestJobStatusShowsWhatRunningAttemptsSay(t *testing.T) {
	var out bytes.Buffer
	printJob(&out, spec.Status{State: spec.Running}, []spec.Attempt{
		{NodeName: "n1", Outcome: spec.AttemptSucceeded, Status: "done long ago"},
		{NodeName: "n2", Outcome: spec.AttemptRunning, Status: "step 3\x1b"},
		{NodeName: "n3", Outcome: spec.AttemptRunning},
	})
	if got := out.String(); !strings.Contains(got, ` on n2: step 3\x1b`) || strings.Contains(got, "n1") || strings.Contains(got, "n3") {
		t.Errorf("only the attempt on n2 should appear in:\n%s", got)
	}
}
