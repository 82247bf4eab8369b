package worker

import (
	"cmp"
	"errors"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
)

// ReduceTask is what a Program needs to run one reduce.
type ReduceTask struct {
	*TaskContext
	Input *shuffle.Merger
}

// reduceFetchShare of a reduce's progress is fetching; the rest is its last merge.
const reduceFetchShare = 0.3

func (a *attempt) runReduce() error {
	var used []spec.MapOutput
	err := a.reduceFrom(a.newContext(), func(inbox *shuffle.Inbox) (err error) {
		used, err = a.fetchAll(inbox)
		return err
	})
	// Damage shows only when a block is merged, and by then it is too late to
	// take that one map again.
	if damaged := (*shuffle.MapOutputError)(nil); errors.As(err, &damaged) {
		if _, err := BlameMap.Call(a.ctx, a.node, used[damaged.Map].Attempt); err != nil {
			return err
		}
		return ErrInputLost.Errorf("%v", err)
	}
	for _, output := range used {
		a.result.InputDigest += output.InputDigest()
	}
	return err
}

func (a *attempt) reduceFrom(task *TaskContext, fetch func(*shuffle.Inbox) error) error {
	shuffling := a.program.Shuffling(task)
	config, err := a.shuffleConfig(shuffling.Combine)
	if err != nil {
		return err
	}
	inbox := a.newInbox(config)
	defer inbox.Close()
	if err := fetch(inbox); err != nil {
		return err
	}
	input, stats, err := inbox.Finish(func(fraction float64) {
		a.setProgress(reduceFetchShare + (1-reduceFetchShare)*fraction)
	})
	if err != nil {
		return err
	}
	a.count(stats)
	input.GroupBy(shuffling.Group)
	err = a.program.Reduce(&ReduceTask{TaskContext: task, Input: input})
	task.Counters.AddAll(shuffling.CombineCounters)
	task.Counters.Add(spec.ReduceInputRecords, input.Records())
	task.Counters.Add(spec.ReduceInputGroups, input.Groups())
	return cmp.Or(input.Err(), err)
}
