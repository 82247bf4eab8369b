package mr

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr/internal/probe"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Program is the job and its earlier stages as the engine runs them. It is for
// package mrtest; a job calls [Main].
func (j Job[K, V]) Program(probe *probe.Probe) worker.Program {
	p := &program{mainHasParsed: probe == nil && flag.Parsed()}
	p.add(&j, probe)
	return p
}

// stagePlan is a Job, whatever its types.
type stagePlan interface {
	// earlier lists the stages that it reads.
	earlier() []stagePlan
	newStage(index int, probe *probe.Probe) stage
}

// stage runs the tasks of one stagePlan.
type stage interface {
	flags() *flag.FlagSet
	// configure runs once the flags are set. indexOf gives an earlier stage's place.
	configure(indexOf func(stagePlan) int) (spec.Shape, error)
	Shuffling(*worker.TaskContext) worker.Shuffling
	Map(*worker.MapTask) error
	Reduce(*worker.ReduceTask) error
}

// program is a pipeline, which may be of one stage, as a worker.Program.
type program struct {
	plans  []stagePlan
	stages []stage
	// mainHasParsed keeps a flag that collects its values from getting them twice.
	mainHasParsed bool
}

// add puts a stage after those that it reads. One that several read runs once.
func (p *program) add(plan stagePlan, probe *probe.Probe) {
	if p.indexOf(plan) >= 0 {
		return
	}
	for _, earlier := range plan.earlier() {
		p.add(earlier, probe)
	}
	p.plans, p.stages = append(p.plans, plan), append(p.stages, plan.newStage(len(p.stages), probe))
}

func (p *program) indexOf(plan stagePlan) int { return slices.Index(p.plans, plan) }

func (p *program) Configure(job *spec.Job) ([]spec.Shape, error) {
	if err := p.setFlags(job.Args); err != nil {
		return nil, spec.ErrBadRequest.Errorf("%v", err)
	}
	shapes := make([]spec.Shape, len(p.stages))
	for i, stage := range p.stages {
		var err error
		if shapes[i], err = stage.configure(p.indexOf); err != nil {
			if len(p.stages) > 1 {
				err = fmt.Errorf("stage %d of %d: %w", i+1, len(p.stages), err)
			}
			return nil, err
		}
	}
	return shapes, nil
}

// setFlags parses the flags of all stages as one set.
func (p *program) setFlags(args []string) error {
	all := flag.NewFlagSet("job", flag.ContinueOnError)
	all.SetOutput(io.Discard)
	var sets []*flag.FlagSet
	var known []string
	for _, stage := range p.stages {
		if !slices.Contains(sets, stage.flags()) {
			sets = append(sets, stage.flags())
		}
	}
	unparsed := sets
	if p.mainHasParsed {
		sets = append(sets, flag.CommandLine)
		unparsed = slices.DeleteFunc(slices.Clone(sets), func(set *flag.FlagSet) bool { return set == flag.CommandLine })
	}
	for _, set := range sets {
		set.VisitAll(func(f *flag.Flag) {
			if all.Lookup(f.Name) != nil || strings.HasPrefix(f.Name, "test.") {
				return
			}
			define := all.Func
			if value, isKnown := f.Value.(interface{ IsBoolFlag() bool }); isKnown && value.IsBoolFlag() {
				define = all.BoolFunc
			}
			define(f.Name, f.Usage, func(text string) error { return setInAll(unparsed, f.Name, text) })
			known = append(known, "--"+f.Name)
		})
	}
	if err := all.Parse(args); err != nil {
		return fmt.Errorf("%w (this job's own flags: %s)", err, cmp.Or(strings.Join(known, ", "), "none"))
	}
	if all.NArg() > 0 {
		return fmt.Errorf("%q follows a flag that takes no value; write such a flag as --name=true", all.Arg(0))
	}
	return nil
}

func setInAll(sets []*flag.FlagSet, name, text string) (err error) {
	for _, set := range sets {
		if set.Lookup(name) != nil {
			err = cmp.Or(err, set.Set(name, text))
		}
	}
	return err
}

func (p *program) Shuffling(task *worker.TaskContext) worker.Shuffling {
	return p.stages[task.Job.Stage].Shuffling(task)
}

func (p *program) Map(task *worker.MapTask) error { return p.stages[task.Job.Stage].Map(task) }

func (p *program) Reduce(task *worker.ReduceTask) error { return p.stages[task.Job.Stage].Reduce(task) }
