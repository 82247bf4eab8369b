package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Report is a run's verdict. Its JSON is that of `mrnode chaos --json`.
type Report struct {
	Seed uint64 `json:"seed"`
	// Faults counts the hits of each kind that was tried.
	Faults            map[Kind]int `json:"faults"`
	JobsChecked       int          `json:"jobs_checked"`
	OperationsChecked int          `json:"operations_checked"`
	Violations        []Violation  `json:"violations"`
	Recoveries        []Recovery   `json:"recoveries"`
	// Kept is the folder with the logs, the history and the data, unless it was removed.
	Kept string `json:"kept,omitempty"`
}

// Violation is a broken promise.
type Violation struct {
	Check  Check  `json:"check"`
	Detail string `json:"detail"`
	// Seconds count from the start, as in the timeline.
	Seconds float64 `json:"seconds"`
}

// Check names what a violation is of.
type Check string

// The checks.
const (
	// Files: an acknowledged file reads back exactly, and no deleted one returns.
	Files Check = "files"
	// Linearizability: one order explains all operations on a folder's entries.
	Linearizability Check = "linearizability"
	// Jobs: each succeeds, once, and its output is whole and right.
	Jobs Check = "jobs"
	// Availability: requests are answered, and the nodes that are left take writes.
	Availability Check = "availability"
	// Nodes: each starts, joins, leaves and stops when told to, and never crashes.
	Nodes Check = "nodes"
	// Convergence: after the faults, fsck is healthy and nothing has leaked.
	Convergence Check = "convergence"
	// FaultsHit: each kind that was chosen has had an effect.
	FaultsHit Check = "faults"
)

// Recovery sums up the times that the cluster took for one thing.
type Recovery struct {
	Until          string  `json:"until"`
	Count          int     `json:"count"`
	MedianSeconds  float64 `json:"median_seconds"`
	LongestSeconds float64 `json:"longest_seconds"`
}

// journal gathers what happens in a run, from any goroutine.
type journal struct {
	dir     string
	began   time.Time
	running context.Context
	stop    context.CancelFunc
	onEvent func(string)

	mu                sync.Mutex
	timeline, history *os.File
	report            Report
	recoveries        map[string][]time.Duration
}

func openJournal(running context.Context, stop context.CancelFunc, dir string, options Options) (*journal, error) {
	timeline, timelineErr := os.Create(filepath.Join(dir, "timeline.log"))
	history, historyErr := os.Create(filepath.Join(dir, "history.log"))
	return &journal{
		dir: dir, began: time.Now(), running: running, stop: stop, onEvent: options.OnEvent, timeline: timeline, history: history,
		report:     Report{Seed: options.Seed, Faults: map[Kind]int{}, Violations: []Violation{}, Recoveries: []Recovery{}},
		recoveries: map[string][]time.Duration{},
	}, errors.Join(timelineErr, historyErr)
}

func (j *journal) now() time.Duration { return time.Since(j.began) }

// write adds the time of day, by which the nodes' logs go.
func (j *journal) write(file *os.File, line string) {
	fmt.Fprintln(file, time.Now().Format("15:04:05.000"), line)
}

// event adds a line to the timeline. What follows the run's end is only its echo.
func (j *journal) event(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.running.Err() != nil {
		return
	}
	line := fmt.Sprintf("%6.1fs  %s", j.now().Seconds(), fmt.Sprintf(format, args...))
	if j.write(j.timeline, line); j.onEvent != nil {
		j.onEvent(line)
	}
}

// record adds an operation that has just returned to the history.
func (j *journal) record(began time.Duration, through *member, operation string, result any) {
	if result == nil {
		result = "ok"
	}
	j.write(j.history, fmt.Sprintf("%.3f..%.3f %s %s: %v", began.Seconds(), j.now().Seconds(), through.Name, operation, result))
}

// violate ends the run. Whatever fails once it has ended does so for that reason.
func (j *journal) violate(check Check, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	j.event("VIOLATION of %s: %s", check, detail)
	j.count(func(report *Report) {
		if j.running.Err() == nil {
			report.Violations = append(report.Violations, Violation{check, detail, inSeconds(j.now())})
			j.stop()
		}
	})
}

func (j *journal) count(change func(*Report)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.report)
}

// recovered notes how long something took, and returns that.
func (j *journal) recovered(until string, since time.Time) time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	took := time.Since(since).Round(10 * time.Millisecond)
	j.recoveries[until] = append(j.recoveries[until], took)
	return took
}

func (j *journal) close() Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, _ = j.timeline.Close(), j.history.Close()
	for _, until := range slices.Sorted(maps.Keys(j.recoveries)) {
		times := slices.Sorted(slices.Values(j.recoveries[until]))
		j.report.Recoveries = append(j.report.Recoveries, Recovery{until, len(times), inSeconds(times[len(times)/2]), inSeconds(times[len(times)-1])})
	}
	return j.report
}

// inSeconds prints without the noise that Duration.Seconds gets from adding two floats.
func inSeconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
