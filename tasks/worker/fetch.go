package worker

import (
	"context"
	"errors"
	"sync"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
)

// mapState is how far a reduce is with one map.
type mapState uint8

const (
	unannounced mapState = iota // or its last run could not be fetched
	queued
	fetching
	fetched
)

type fetchResult struct {
	output   spec.MapOutput
	bytes    int64
	streamed bool
	// unfetchable means that another run of the map can still take its place.
	unfetchable bool
	err         error
}

// fetchAll brings this task's partition of one run of every map into the
// inbox, several at a time, and returns the runs that it used.
func (a *attempt) fetchAll(inbox *shuffle.Inbox) (used []spec.MapOutput, err error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancelCause(a.ctx)
	defer cancel(nil)

	announced := make(chan []spec.MapOutput)
	running.Go(func() { cancel(a.watchMaps(ctx, announced)) })
	results := make(chan fetchResult, a.Job.Settings.ParallelFetches)
	used = make([]spec.MapOutput, a.Job.Maps)
	newest := make([]spec.MapOutput, a.Job.Maps)
	states := make([]mapState, a.Job.Maps)
	var queue []int
	enqueue := func(task int) { states[task], queue = queued, append(queue, task) }

	counters := a.result.Counters
	for done, inFlight := 0, 0; done < len(used); {
		for ; len(queue) > 0 && inFlight < cap(results); inFlight++ {
			output := newest[queue[0]]
			states[queue[0]], used[queue[0]], queue = fetching, output, queue[1:]
			running.Go(func() { results <- a.fetch(ctx, inbox, output) })
		}
		a.awaitsMaps.Store(inFlight == 0)
		select {
		case <-ctx.Done():
			return used, context.Cause(ctx)
		case outputs := <-announced:
			for _, output := range outputs {
				if newest[output.Attempt.Task] = output; states[output.Attempt.Task] == unannounced {
					enqueue(output.Attempt.Task)
				}
			}
		case result := <-results:
			inFlight--
			task := result.output.Attempt.Task
			switch {
			case result.unfetchable:
				counters.Add(spec.FailedShuffle, 1)
				if _, err := BlameMap.Call(ctx, a.node, result.output.Attempt); err != nil {
					return used, err
				}
				if states[task] = unannounced; newest[task] != result.output {
					enqueue(task)
				}
			case result.err != nil:
				return used, result.err
			default:
				states[task] = fetched
				done++
				counters.Add(spec.ShuffledMaps, 1)
				counters.Add(spec.ReduceShuffleBytes, result.bytes)
				if result.streamed {
					counters.Add(spec.StreamedShuffleBytes, result.bytes)
				}
				a.setProgress(reduceFetchShare * float64(done) / float64(len(used)))
			}
		}
	}
	return used, nil
}

func (a *attempt) watchMaps(ctx context.Context, announced chan<- []spec.MapOutput) error {
	for known := 0; ; {
		outputs, err := AwaitMaps.Call(ctx, a.node, known)
		if err != nil {
			return err
		}
		known += len(outputs)
		select {
		case announced <- outputs:
		case <-ctx.Done():
			return nil
		}
	}
}

func (a *attempt) fetch(ctx context.Context, inbox *shuffle.Inbox, output spec.MapOutput) fetchResult {
	task := output.Attempt.Task
	// Not ctx: a call that is given up would leave its descriptor unclaimed.
	local, err := OpenMap.Call(a.ctx, a.node, output)
	if err != nil {
		return fetchResult{output: output, unfetchable: true}
	}
	if local.Ticket != 0 {
		file, err := a.link.Claim(local.Ticket)
		if err == nil {
			err = inbox.AddLocal(task, file, local.Span)
		}
		return fetchResult{output: output, bytes: local.Span.Length, err: err}
	}

	stream, err := FetchMap.Open(ctx, a.node, output)
	if err != nil {
		return fetchResult{output: output, err: err}
	}
	defer stream.Close()
	a.openReads.Add(1)
	span, err := rpc.Receive[shuffle.Span](stream)
	a.openReads.Add(-1)
	if err != nil {
		return fetchResult{output: output, unfetchable: true}
	}
	err = inbox.AddRemote(task, waitingReader{stream, &a.Pulse}, span)
	return fetchResult{output: output, bytes: span.Length, streamed: true, unfetchable: errors.Is(err, shuffle.ErrCutShort), err: err}
}
