// Package joblog keeps what tasks print, on the node that ran them: one file for
// each attempt that printed something, within fixed limits.
//
//	DIR/JOB/STAGE.ATTEMPT    as in logs/job-20270102-160454-3f9a1c07be/0.map-12-1.3
//
// Nothing is synced, and a full disk costs logs, never a task.
package joblog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Limits bound a node's logs.
type Limits struct {
	// HeadBytes and TailBytes are kept of one attempt's output.
	HeadBytes, TailBytes int
	// Past JobBytes, a job keeps only the logs of attempts that did not succeed,
	// and past twice that, none. Past NodeBytes, the jobs that printed longest ago lose theirs.
	JobBytes, NodeBytes int64
	Retention           time.Duration
}

// DefaultLimits let no job push out more than a quarter of the others' logs.
var DefaultLimits = Limits{HeadBytes: 256 << 10, TailBytes: 256 << 10, JobBytes: 64 << 20, NodeBytes: 512 << 20, Retention: spec.HistoryRetention}

const (
	// droppedName marks a job whose logs are not all there.
	droppedName = "dropped"
	pageBytes   = 4 << 10
)

// Store is one node's logs. It is safe for concurrent use.
type Store struct {
	dir    string
	limits Limits

	mu    sync.Mutex
	jobs  map[string]*jobUsage
	bytes int64
	// open has the logs whose tail is still in memory, by path.
	open map[string]*Log
}

type jobUsage struct {
	bytes     int64
	printedAt time.Time
}

// Open takes stock of the logs in dir, which need not exist.
func Open(dir string, limits Limits) *Store {
	s := &Store{dir: dir, limits: limits, jobs: map[string]*jobUsage{}, open: map[string]*Log{}}
	jobs, _ := os.ReadDir(dir)
	for _, job := range jobs {
		usage := &jobUsage{}
		files, _ := os.ReadDir(filepath.Join(dir, job.Name()))
		for _, file := range files {
			if info, err := file.Info(); err == nil {
				if usage.bytes += diskBytes(info.Size()); info.ModTime().After(usage.printedAt) {
					usage.printedAt = info.ModTime()
				}
			}
		}
		s.jobs[job.Name()] = usage
		s.bytes += usage.bytes
	}
	return s
}

func diskBytes(size int64) int64 { return (size + pageBytes - 1) / pageBytes * pageBytes }

// Expire removes the logs of jobs that last printed before the retention.
func (s *Store) Expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for job, usage := range s.jobs {
		if now.Sub(usage.printedAt) > s.limits.Retention {
			s.remove(job)
			delete(s.jobs, job)
		}
	}
}

// Run expires logs until ctx ends.
func (s *Store) Run(ctx context.Context) {
	for {
		s.Expire(time.Now())
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}

func (s *Store) remove(job string) {
	_ = os.RemoveAll(s.dirOf(job))
	s.bytes -= s.jobs[job].bytes
	s.jobs[job].bytes = 0
}

// account takes in a finished log, and enforces the limits.
func (s *Store) account(job, path string, size int64, succeeded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, path)
	if s.jobs[job] == nil {
		s.jobs[job] = &jobUsage{}
	}
	usage, room := s.jobs[job], 2*s.limits.JobBytes
	if usage.printedAt = time.Now(); succeeded {
		room = s.limits.JobBytes
	}
	if usage.bytes+diskBytes(size) > room {
		_ = os.Remove(path)
		s.markDropped(job)
		return
	}
	usage.bytes += diskBytes(size)
	for s.bytes += diskBytes(size); s.bytes > s.limits.NodeBytes; {
		oldest := job
		for other, each := range s.jobs {
			if each.bytes > 0 && (s.jobs[oldest].bytes == 0 || each.printedAt.Before(s.jobs[oldest].printedAt)) {
				oldest = other
			}
		}
		s.remove(oldest)
		s.markDropped(oldest)
	}
}

// markDropped lets a reader tell logs that are gone from tasks that were silent.
func (s *Store) markDropped(job string) {
	if os.MkdirAll(s.dirOf(job), 0o700) == nil {
		_ = os.WriteFile(filepath.Join(s.dirOf(job), droppedName), nil, 0o600)
	}
}

// Listing is the logs that a node has of a job.
type Listing struct {
	IDs []spec.LogID
	// SomeDropped means that the limits have cost the job others.
	SomeDropped bool
}

// List returns a job's logs, in no particular order.
func (s *Store) List(job string) (listing Listing, err error) {
	files, err := os.ReadDir(s.dirOf(job))
	if errors.Is(err, fs.ErrNotExist) {
		return listing, nil
	}
	for _, file := range files {
		listing.SomeDropped = listing.SomeDropped || file.Name() == droppedName
		digits, attempt, _ := strings.Cut(file.Name(), ".")
		stage, _ := strconv.Atoi(digits)
		if name, err := spec.ParseTaskName(attempt); err == nil {
			listing.IDs = append(listing.IDs, spec.LogID{Stage: stage, Attempt: name.ID})
		}
	}
	return listing, err
}

// Read returns a log as it stands now.
func (s *Store) Read(job string, id spec.LogID) ([]byte, error) {
	path := s.pathOf(job, id)
	s.mu.Lock()
	log := s.open[path]
	s.mu.Unlock()
	if log == nil {
		return os.ReadFile(path)
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	head, err := os.ReadFile(path)
	return append(head, log.ending()...), err
}

// dirOf stays inside the store, whatever the id.
func (s *Store) dirOf(job string) string { return filepath.Join(s.dir, filepath.Clean("/"+job)) }

func (s *Store) pathOf(job string, id spec.LogID) string {
	return filepath.Join(s.dirOf(job), fmt.Sprintf("%d.%s", id.Stage, id.Attempt))
}
