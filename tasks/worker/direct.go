package worker

import (
	"io"
	"os"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Direct runs the tasks of one stage on the calling goroutine, with no node. The
// record path is that of a child process.
type Direct struct {
	// Program has been configured.
	Program Program
	Job     spec.Job
	// Dir takes spills and map outputs, and Memory is the sort buffer.
	Dir    string
	Memory []byte
	Open   func(spec.Piece) io.ReaderAt
	Create func(name string, packing Packing) (OutputFile, error)
}

func (d Direct) newAttempt(kind spec.Kind, task int, split spec.Split) (*attempt, *TaskContext) {
	const memoryBytes = 1 << 30 // only bounds the width of a merge
	a := &attempt{
		worker: &worker{program: d.Program, memory: d.Memory},
		Task:   Task{Assignment: spec.Assignment{ID: spec.AttemptID{Kind: kind, Task: task}, Split: split}, Job: d.Job, Dir: d.Dir, MemoryBytes: memoryBytes},
		result: Result{Counters: spec.Counters{}},
	}
	// With the memory already taken, no task changes this process's collector.
	a.takenBytes.Store(int64(len(d.Memory)))
	context := a.newContext()
	context.Create = d.Create
	return a, context
}

func (d Direct) newMapTask(a *attempt, context *TaskContext) *MapTask {
	task, skip := a.newMapTask(), context.Skipper()
	task.TaskContext = context
	task.EachSection = func(read func(spec.Piece, format.Section) error) error {
		for _, piece := range a.Split.Pieces {
			section := sectionOf(piece, d.Open(piece))
			section.Skip = skip
			if err := read(piece, section); err != nil {
				return err
			}
		}
		return nil
	}
	return task
}

// Sample finds the bounds of a total order.
func (d Direct) Sample(split spec.Split) (Result, error) {
	a, context := d.newAttempt(spec.Sample, 0, split)
	err := a.runSample(d.newMapTask(a, context))
	return a.result, err
}

// Map runs one map.
func (d Direct) Map(task int, split spec.Split) (Result, error) {
	a, context := d.newAttempt(spec.Map, task, split)
	err := a.runMap(d.newMapTask(a, context))
	return a.result, err
}

// Reduce runs one reduce, which takes the maps' outputs in the order given.
func (d Direct) Reduce(task int, maps []shuffle.Output) (Result, error) {
	a, context := d.newAttempt(spec.Reduce, task, spec.Split{})
	err := a.reduceFrom(context, func(inbox *shuffle.Inbox) error {
		for i, output := range maps {
			file, err := os.Open(output.Path)
			if err == nil {
				err = inbox.AddLocal(i, file, output.Index[task])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return a.result, err
}
