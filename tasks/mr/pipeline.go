package mr

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/mrnode/mrnode/tasks/mr/internal/probe"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Stage is a step of a pipeline, which yields keys K and values V. A later job
// reads it with [MapStage]. Giving that job to [Main] runs all its stages as one
// job. Their data is binary, and is removed when the job ends.
type Stage[K, V any] struct{ plan stagePlan }

// NewStage makes a stage of a job that emits the types of its map.
func NewStage[K, V any](job Job[K, V]) Stage[K, V] {
	var problem error
	if key, value := job.outputTypes(); key != reflect.TypeFor[K]() || value != reflect.TypeFor[V]() {
		problem = fmt.Errorf("its Reduce emits %v and %v, which mr.NewStage cannot know; use mr.NewReduceStage", key, value)
	}
	return Stage[K, V]{newInnerPlan(job, problem)}
}

// NewReduceStage makes a stage of a job and its reduce, which is given apart so
// that the compiler knows the types that it emits.
func NewReduceStage[K, V, OutK, OutV any](job Job[K, V], reduce Reduction[K, V, OutK, OutV]) Stage[OutK, OutV] {
	var problem error
	if job.Reduce != nil {
		problem = errors.New("it has two reduces; give mr.NewReduceStage a job with no Reduce")
	}
	job.Reduce = reduce
	return Stage[OutK, OutV]{newInnerPlan(job, problem)}
}

// MapStage calls mapRecord for each record of an earlier stage, in no defined order.
func MapStage[InK, InV, K, V any](from Stage[InK, InV], mapRecord func(key InK, value InV, out *Emitter[K, V]) error) Mapper[K, V] {
	mapper := MapBinary(mapRecord)
	if mapper.stage = from.plan; from.plan == nil {
		mapper.check = func() error {
			return errors.New("mr.MapStage got an empty Stage; make it with mr.NewStage before the job that reads it")
		}
	}
	return mapper
}

// innerPlan is a stage before the last. It keeps a mistake for start-up, where it can be reported.
type innerPlan struct {
	stagePlan
	problem error
}

func newInnerPlan[K, V any](job Job[K, V], problem error) stagePlan {
	if job.Output.Open != nil {
		problem = errors.New("only the last stage can have an Output")
	}
	job.Output, job.OmitEmptyParts = AsBinary(), false
	return &innerPlan{&job, problem}
}

func (p *innerPlan) newStage(index int, probe *probe.Probe) stage {
	inner := p.stagePlan.newStage(index, probe)
	if p.problem != nil {
		return refusedStage{inner, p.problem}
	}
	return inner
}

type refusedStage struct {
	stage
	problem error
}

func (s refusedStage) configure(func(stagePlan) int) (spec.Shape, error) {
	return spec.Shape{}, s.problem
}
