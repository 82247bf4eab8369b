package streaming

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Main serves a streaming job's tasks, in a process that a node has started for them.
func Main() {
	fmt.Fprintln(os.Stderr, worker.Serve(&program{}))
	os.Exit(1)
}

type program struct {
	plan *plan
	// piece is the running map's, which its combiner is told of too.
	piece *spec.Piece
}

// task is one attempt, as its mapper, combiner or reducer sees it.
type task struct {
	*worker.TaskContext
	*program
	properties properties
	// counters are for the goroutine that runs the mapper, combiner or reducer.
	counters  spec.Counters
	variables func() []string
}

func (p *program) newTask(context *worker.TaskContext, counters spec.Counters) *task {
	t := &task{TaskContext: context, program: p, properties: p.plan.properties, counters: counters}
	t.variables = sync.OnceValue(t.environment)
	return t
}

func (p *program) Configure(job *spec.Job) ([]spec.Shape, error) {
	in := interpreter{properties: decodeProperties(job.Args)}
	p.plan = in.makePlan()
	return []spec.Shape{{MapOnly: p.plan.reducer == nil, Combines: p.plan.combiner != nil, RunsCommands: true}}, in.err
}

func (p *program) Shuffling(context *worker.TaskContext) worker.Shuffling {
	if p.piece = nil; p.plan.combiner == nil {
		return worker.Shuffling{}
	}
	t := p.newTask(context, spec.Counters{})
	return worker.Shuffling{CombineCounters: t.counters, Combine: func(merger *shuffle.Merger, out *shuffle.Writer) error {
		in := newSorted(merger, &p.plan.order)
		if !in.hasRecord {
			return nil
		}
		return p.plan.combiner.reduce(t, in, &outlet{add: p.plan.order.sorting(out.Add), failure: neverFails, pulse: t.Pulse})
	}}
}

func (p *program) Map(m *worker.MapTask) error {
	t := p.newTask(m.TaskContext, m.Counters)
	// A job without input files has one map, without a piece.
	return m.EachSection(func(piece spec.Piece, section format.Section) error {
		p.piece = &piece
		in, err := p.plan.input.open(section, m.MaxRecordBytes)
		if err != nil {
			return err
		}
		defer in.close()
		run := func(out *outlet) error {
			err := p.plan.mapper.mapSplit(t, in, out)
			m.Counters.Add(spec.MapInputRecords, in.records)
			m.Counters.Add(spec.MapOutputRecords, out.records)
			return err
		}
		if m.Sorter == nil {
			return t.writePart(run)
		}
		return t.withSideOutputs(func() error { return t.sort(m.Sorter, run) })
	})
}

func (t *task) sort(sorter *shuffle.Sorter, run func(*outlet) error) error {
	hash, order, reducers := t.plan.hash, &t.plan.order, uint32(t.Job.Reducers())
	var sortKey []byte
	mapped, size := t.plan.mapped, 0
	err := run(&outlet{failure: sorter.Err, pulse: t.Pulse, add: func(key, value []byte) {
		size += mapped.bytes(key, value)
		partition := hash.partition(key, reducers)
		if len(order.fields) > 0 {
			sortKey = order.appendSortKey(sortKey[:0], key)
			key = sortKey
		}
		sorter.AddTo(partition, key, value)
	}})
	t.Counters.Add(spec.MapOutputBytes, int64(size))
	return err
}

func (p *program) Reduce(r *worker.ReduceTask) error {
	t := p.newTask(r.TaskContext, r.Counters)
	return t.writePart(func(out *outlet) error {
		err := p.plan.reducer.reduce(t, newSorted(r.Input, &p.plan.order), out)
		r.Counters.Add(spec.ReduceOutputRecords, out.records)
		return err
	})
}

// writePart is TextOutputFormat.
func (t *task) writePart(run func(*outlet) error) error {
	return t.withSideOutputs(func() (err error) {
		if t.plan.writesNoPart {
			return run(discarding(t.Pulse))
		}
		var part worker.OutputFile
		create := func() { part, err = t.Create(spec.PartName(t.ID.Task), worker.WithOutputCodec) }
		if !t.plan.isLazy {
			create()
		}
		lines, isBlank := &t.plan.output, t.plan.output.omitsKey && t.plan.output.omitsValue
		runErr := run(&outlet{pulse: t.Pulse, failure: func() error { return err }, add: func(key, value []byte) {
			if part == nil && err == nil {
				create()
			}
			if err == nil && !isBlank {
				_, err = part.Write(lines.appendLine(part.AvailableBuffer(), key, value))
			}
		}})
		if err = cmp.Or(err, runErr); err == nil && part != nil {
			err = part.Close()
		}
		return err
	})
}

// sideOutputDir is $mapreduce_task_output_dir.
func (t *task) sideOutputDir() string { return filepath.Join(t.Dir, "output") }

// withSideOutputs adds what a script leaves in its sideOutputDir to the job's output.
func (t *task) withSideOutputs(run func() error) error {
	if err := os.Mkdir(t.sideOutputDir(), 0o700); err != nil {
		return err
	}
	if err := run(); err != nil {
		return err
	}
	folder := os.DirFS(t.sideOutputDir())
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("%s in $mapreduce_task_output_dir is not a regular file", name)
		}
		source, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer source.Close()
		target, err := t.Create(name, worker.Verbatim)
		if err != nil {
			return err
		}
		_, err = io.Copy(target, source)
		return cmp.Or(err, target.Close())
	})
}

// identity is IdentityMapper and IdentityReducer.
type identity struct{}

func (identity) mapSplit(_ *task, in *split, out *outlet) error { return in.eachRecord(out, out.emit) }

func (identity) reduce(_ *task, in *sorted, out *outlet) error {
	for ; in.hasRecord && out.failure() == nil; in.advance() {
		out.emit(in.key(), in.Value())
	}
	return out.failure()
}
