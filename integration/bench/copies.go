package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
)

// A storeTrial measures the file store, on a cluster of its own.
type storeTrial struct {
	name  string
	nodes int
	run   func(ctx context.Context, a *arena, m *onCluster, table io.Writer) error
}

var storeTrials = []storeTrial{
	{"file-1", 1, copyBigFile},
	{"file-3", 3, copyBigFile},
	{"tree-3", 3, copyGoSource},
	{"scale", 1, holdManyFiles},
	{"webhdfs", 1, onSmallAndLarge(raceWebHDFS)},
	{"s3", 1, onSmallAndLarge(raceS3)},
}

func (a *arena) runStoreTrial(ctx context.Context, trial storeTrial, table io.Writer) error {
	m, err := a.openCluster(ctx)
	if err != nil {
		return err
	}
	if err := m.restartEmpty(ctx, trial.nodes); err != nil {
		return err
	}
	return trial.run(ctx, a, m, table)
}

// copyBigFile compares a put with as many copies as it stores, and a get with one.
func copyBigFile(ctx context.Context, a *arena, m *onCluster, table io.Writer) error {
	sizeBytes := int64(2e9 * a.scale)
	input, err := randomLines.file(a.path("data"), sizeBytes, a.seed)
	if err != nil {
		return err
	}
	nodes := len(m.cluster.Nodes)
	r := race{arena: a, on: m, input: input}
	if err := r.put(ctx, table, fmt.Sprintf("put %s, %d node(s)", humanize.Bytes(uint64(sizeBytes)), nodes), nodes); err != nil {
		return err
	}
	if nodes > 1 {
		return r.verify(ctx)
	}
	return r.get(ctx, table, "get "+humanize.Bytes(uint64(sizeBytes)))
}

func copyGoSource(ctx context.Context, a *arena, m *onCluster, table io.Writer) error {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("find Go's source: %w", err)
	}
	r := race{arena: a, on: m, input: strings.TrimSpace(string(root)) + "/src/"}
	if err := r.put(ctx, table, "put Go's src, 3 nodes", 1); err != nil {
		return err
	}
	return r.get(ctx, table, "get Go's src")
}

// race times a transfer beside cp and sync of the same input.
type race struct {
	*arena
	on    *onCluster
	input string
}

// runner is one side of a race. Only run is timed.
type runner struct {
	name         string
	prepare, run func() error
	idle         func() []int
}

func (r race) cp(ctx context.Context, copies int) runner {
	name := "cp, sync"
	if copies > 1 {
		name = fmt.Sprintf("%d cp, sync", copies)
	}
	return runner{name: name, idle: r.on.processes, prepare: func() error { return readAll(r.input) }, run: func() error {
		for i := range copies {
			// A reflink would copy nothing, and Go's source may be read-only.
			if err := execute(ctx, nil, "cp", "-rL", "--reflink=never", "--no-preserve=mode", r.input, r.path("output", fmt.Sprint(i))); err != nil {
				return err
			}
		}
		syscall.Sync()
		return nil
	}}
}

// put leaves the input stored.
func (r race) put(ctx context.Context, table io.Writer, work string, copies int) error {
	return r.compare(table, work, r.cp(ctx, copies), runner{
		name: "mrnode", idle: noneIdle,
		prepare: func() error { return errors.Join(r.on.restartEmpty(ctx, len(r.on.cluster.Nodes)), readAll(r.input)) },
		run:     func() error { return r.on.command(ctx, "fs", "put", r.input, storedInput) },
	})
}

// get is followed by sync, as cp is.
func (r race) get(ctx context.Context, table io.Writer, work string) error {
	err := r.compare(table, work, r.cp(ctx, 1), runner{
		name: "mrnode", idle: noneIdle, prepare: r.on.warm,
		run: synced(func() error { return r.fetch(ctx) }),
	})
	if err != nil {
		return err
	}
	return r.verify(ctx)
}

func (r race) fetch(ctx context.Context) error {
	return r.on.command(ctx, "fs", "get", storedInput, r.path("output", "fetched"))
}

// verify requires that what is stored equals the input.
func (r race) verify(ctx context.Context) error {
	if err := errors.Join(r.clearOutput(), r.fetch(ctx)); err != nil {
		return err
	}
	if err := execute(ctx, nil, "diff", "-rq", r.input, r.path("output", "fetched")); err != nil {
		return err
	}
	return os.RemoveAll(r.path("output"))
}

func (r race) clearOutput() error {
	return errors.Join(os.RemoveAll(r.path("output")), os.Mkdir(r.path("output"), 0o755))
}

// compare lets the runners take turns, and reports the fastest run of each.
func (r race) compare(table io.Writer, work string, runners ...runner) error {
	entries, best := make([]entry, len(runners)), make([]usage, len(runners))
	for round := range r.repeats {
		for i, each := range runners {
			if err := errors.Join(r.clearOutput(), each.prepare()); err != nil {
				return err
			}
			syscall.Sync() // no run should pay for the pages of the one before
			used, err := measure(each.idle(), each.run)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "%s, run %d of %d: %s %.3f s\n", work, round+1, r.repeats, each.name, used.elapsed.Seconds())
			if round == 0 || used.elapsed < best[i].elapsed {
				entries[i].name, best[i] = each.name, used
			}
		}
	}
	printRows(table, work, entries, best)
	return nil
}
