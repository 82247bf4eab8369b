package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const (
	// samplePeriod trades the chance of missing a short peak of memory against
	// the CPU that reading /proc takes from the contestant.
	samplePeriod = 100 * time.Millisecond

	// clockTick is the unit of CPU time in /proc, on every Linux.
	clockTick = 10 * time.Millisecond
)

// usage is what one run cost.
type usage struct {
	elapsed, cpu time.Duration
	peakBytes    int64 // resident, in all its processes together
}

// measure charges run with all that this program's descendants do meanwhile,
// except for the idle processes, and their descendants, of other contestants.
func measure(idle []int, run func() error) (usage, error) {
	before, _ := descendantsUsage(idle)
	finished, peak := make(chan struct{}), make(chan int64)
	go func() {
		var peakBytes int64
		for ticks := time.Tick(samplePeriod); ; {
			select {
			case <-ticks:
				_, residentBytes := descendantsUsage(idle)
				peakBytes = max(peakBytes, residentBytes)
			case <-finished:
				peak <- peakBytes
				return
			}
		}
	}()
	start := time.Now()
	err := run()
	elapsed := time.Since(start)
	close(finished)
	after, residentBytes := descendantsUsage(idle)
	return usage{elapsed: elapsed, cpu: after - before, peakBytes: max(<-peak, residentBytes)}, err
}

// process is the part of /proc/PID/stat that matters here.
type process struct {
	id, parent    int
	cpu, endedCPU time.Duration // its own, and that of the children it has waited for
	residentBytes int64
}

func descendantsUsage(except []int) (cpu time.Duration, residentBytes int64) {
	children := map[int][]process{}
	paths, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well-formed
	for _, path := range paths {
		p, err := readProcess(path)
		switch {
		case err != nil: // it has just ended
		case p.id == os.Getpid():
			cpu = p.endedCPU
		case !slices.Contains(except, p.id):
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for pending := children[os.Getpid()]; len(pending) > 0; {
		p := pending[0]
		cpu += p.cpu + p.endedCPU
		residentBytes += p.residentBytes
		pending = append(pending[1:], children[p.id]...)
	}
	return cpu, residentBytes
}

func readProcess(dir string) (process, error) {
	stat, err := os.ReadFile(filepath.Join(dir, "stat"))
	if err != nil {
		return process{}, err
	}
	// Fields are numbered as in proc(5). The second is a name, which may hold spaces.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 24-2 {
		return process{}, fmt.Errorf("%s/stat is cut short", dir)
	}
	field := func(number int) int64 {
		n, _ := strconv.ParseInt(string(fields[number-3]), 10, 64) // the kernel writes these as numbers
		return n
	}
	id, err := strconv.Atoi(filepath.Base(dir))
	return process{
		id:            id,
		parent:        int(field(4)),
		cpu:           time.Duration(field(14)+field(15)) * clockTick,
		endedCPU:      time.Duration(field(16)+field(17)) * clockTick,
		residentBytes: field(24) * int64(os.Getpagesize()),
	}, err
}
