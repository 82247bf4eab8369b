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
	Input  *shuffle.Merger
	Output *Output
}

// reduceFetchShare of a reduce's progress is fetching; the rest is its last merge.
const reduceFetchShare = 0.3

func (a *attempt) runReduce() error {
	task := &ReduceTask{TaskContext: a.newContext()}
	shuffling := a.program.Shuffling(task.TaskContext)
	config, err := a.shuffleConfig(shuffling.Combine)
	if err != nil {
		return err
	}
	inbox := a.newInbox(config)
	defer inbox.Close()
	used, err := a.fetchAll(inbox)
	if err == nil {
		err = a.reduce(task, inbox, shuffling.Group)
	}
	if err == nil {
		task.Counters.AddAll(shuffling.CombineCounters)
	}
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

func (a *attempt) reduce(task *ReduceTask, inbox *shuffle.Inbox, group shuffle.Grouper) error {
	input, stats, err := inbox.Finish(func(fraction float64) {
		a.setProgress(reduceFetchShare + (1-reduceFetchShare)*fraction)
	})
	if err != nil {
		return err
	}
	a.count(stats)
	input.GroupBy(group)
	counters := a.result.Counters
	err = a.writeOutput(func(output *Output) error {
		task.Input, task.Output = input, output
		err := a.program.Reduce(task)
		return cmp.Or(input.Err(), err)
	})
	counters.Add(spec.ReduceInputRecords, input.Records())
	counters.Add(spec.ReduceInputGroups, input.Groups())
	return err
}
