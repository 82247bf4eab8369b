package mr

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// program is a typed job as a worker.Program.
type program[K, V any] struct{ job Job[K, V] }

func (p *program[K, V]) Configure(request *spec.Job) (spec.Shape, error) {
	job := p.job
	switch {
	case job.Map.read == nil:
		return spec.Shape{}, errors.New("the job has no Map")
	case job.MapOnly && (job.Combine != nil || job.Reduce.run != nil || job.TotalOrder):
		return spec.Shape{}, errors.New("a MapOnly job cannot have Combine, Reduce or TotalOrder")
	}
	if err := cmp.Or(checkType(reflect.TypeFor[K]()), checkType(reflect.TypeFor[V]()), job.checkOutput()); err != nil {
		return spec.Shape{}, err
	}
	err := setFlags(cmp.Or(job.Flags, flag.CommandLine), request.Args)
	if err == nil && job.Setup != nil {
		err = job.Setup()
	}
	if err != nil {
		return spec.Shape{}, spec.ErrBadRequest.Errorf("%v", err)
	}
	if job.Map.check != nil {
		err = job.Map.check()
	}
	if err != nil {
		return spec.Shape{}, err
	}
	return spec.Shape{MapOnly: job.MapOnly, TotalOrder: job.TotalOrder, Combines: job.Combine != nil}, nil
}

func (j Job[K, V]) checkOutput() error {
	key, value := reflect.TypeFor[K](), reflect.TypeFor[V]()
	if j.Reduce.run != nil {
		key, value = j.Reduce.key, j.Reduce.value
	}
	return cmp.Or(checkType(key), checkType(value), j.Output.check(key, value))
}

func setFlags(flags *flag.FlagSet, args []string) error {
	flags.Init(flags.Name(), flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
	if err := flags.Parse(args); err != nil {
		var known []string
		flags.VisitAll(func(f *flag.Flag) { known = append(known, "--"+f.Name) })
		return fmt.Errorf("%w (this job's own flags: %s)", err, cmp.Or(strings.Join(known, ", "), "none"))
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q follows a flag that takes no value; write such a flag as --name=true", flags.Arg(0))
	}
	return nil
}

func (p *program[K, V]) Shuffling(*worker.TaskContext) worker.Shuffling {
	if p.job.Combine == nil {
		return worker.Shuffling{}
	}
	return worker.Shuffling{Combine: newCombiner(p.job.Combine), UsesTable: true}
}

func (p *program[K, V]) Map(task *worker.MapTask) error {
	out := newMapEmitter[K](task, p.job.Combine, p.job.Output)
	in := &input{task: task, maxRecordBytes: task.MaxRecordBytes}
	err := task.EachSection(func(_ spec.Piece, section format.Section) error {
		in.section, in.left = section, task.RecordsPerSection
		err := p.job.Map.read(in, out)
		task.Counters.Add(spec.MapInputRecords, task.RecordsPerSection-in.left)
		return err
	})
	if err != nil {
		return err
	}
	return out.finish(task.Counters, spec.MapOutputRecords)
}

func (p *program[K, V]) Reduce(task *worker.ReduceTask) error {
	in := newGroups[K](task.Input, p.job.Combine)
	if p.job.Reduce.run != nil {
		return p.job.Reduce.run(in, task, p.job.Output)
	}
	return writeUnreduced(in, task, p.job.Output)
}
