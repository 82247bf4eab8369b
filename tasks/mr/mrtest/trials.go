package mrtest

import (
	"cmp"
	"fmt"

	"github.com/mrnode/mrnode/tasks/mr/internal/probe"
)

// trial is one way to run a job. Each differs from an earlier one in one
// respect, so that the first to disagree shows the cause.
type trial struct {
	how string
	// meaning is what a different result says about the job.
	meaning   string
	combining probe.Combining
	// isBackwards has one map read small pieces from last to first.
	isBackwards bool
	// isDivided has many maps, which spill and merge.
	isDivided bool
	reducers  int
}

const (
	wrongCombine = "Combine is wrong: it must give the same value however the values are ordered and grouped"
	needsOrder   = "the job depends on the order of its records or of a key's values, which is not defined: sort the values, or use mr.ReduceSorted"
)

var (
	plainTrial = trial{how: "in one split", combining: probe.Never}
	// The result comes from onceTrial, which is what a cluster does with a small input.
	onceTrial = trial{
		how:     "with Combine applied once",
		meaning: "Combine changes the result: Reduce must give the same with and without it, so it cannot count its values or treat them otherwise than Combine does",
	}
	layoutTrials = []trial{
		{
			how: "with its input read backwards", combining: probe.Never, isBackwards: true,
			meaning: needsOrder,
		},
		{
			how: "in many splits", combining: probe.Never, isDivided: true,
			meaning: "the job depends on how its input is split, or on the order of a key's values: a variable that belongs to one task must be reset in WithSetup",
		},
		{
			how: "with 3 reducers", combining: probe.Never, isDivided: true, reducers: 3,
			meaning: "the job depends on which keys share a reducer: reset a task's variables in WithSetup, and set Job.Reducers if it needs a certain number",
		},
	}
	combineTrials = []trial{
		{how: "with Combine applied many times", meaning: wrongCombine, isDivided: true, reducers: 2},
		{how: "with Combine's arguments swapped", meaning: wrongCombine, combining: probe.Swapped},
	}
)

func (r *runner) tryAll() (*Result, error) {
	plain, err := r.run(plainTrial)
	if err != nil {
		return nil, err
	}
	if err := r.checkAliasing(); err != nil {
		return nil, err
	}
	try := func(t trial) (*Result, error) {
		result, err := r.run(t)
		if err != nil {
			return nil, fmt.Errorf("the job fails %s, but not %s: %w", t.how, r.describePlain(), err)
		}
		if missing, surplus, differs := firstDifference(plain.records, result.records); differs && !r.varies {
			return nil, fmt.Errorf("%s\nrun %s, the job writes %s\nrun %s, it writes %s\n(if it may rightly vary, give mrtest.Varies())",
				cmp.Or(r.blameCombiner(t), t.meaning), r.describePlain(), missing, t.how, surplus)
		}
		return result, nil
	}
	for _, t := range layoutTrials {
		if _, err := try(t); err != nil {
			return nil, err
		}
	}
	if len(r.probe.Combiners) == 0 {
		return try(trial{how: "with equal records shuffled as one", meaning: needsOrder})
	}
	result, err := try(onceTrial)
	if err != nil {
		return nil, err
	}
	for _, t := range combineTrials {
		if _, err := try(t); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (r *runner) describePlain() string {
	if len(r.probe.Combiners) > 0 {
		return plainTrial.how + " with Combine put off"
	}
	return plainTrial.how
}
