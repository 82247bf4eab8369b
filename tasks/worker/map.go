package worker

import (
	"math"
	"os"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/spec"
)

// MapTask is what a Program needs to run one map.
type MapTask struct {
	*TaskContext
	Split spec.Split
	// EachSection calls read for each piece of the split, until one fails.
	EachSection func(read func(spec.Piece, format.Section) error) error
	// RecordsPerSection is how many records to read of each. Only a sample has a limit.
	RecordsPerSection int64
	MaxRecordBytes    int

	// Sorter takes the records. It is nil in a map-only stage.
	Sorter *shuffle.Sorter
	// TableMemory is for a shuffle.Aggregator, if the program asked for it.
	TableMemory []byte
}

func (a *attempt) newMapTask() *MapTask {
	return &MapTask{
		TaskContext:       a.newContext(),
		Split:             a.Split,
		EachSection:       a.eachSection,
		RecordsPerSection: math.MaxInt64,
		MaxRecordBytes:    a.Job.Settings.MaxRecordBytes,
	}
}

func (a *attempt) runMap(task *MapTask) error {
	task.Counters.Add(spec.BytesRead, a.Split.Bytes())
	if a.Job.MapOnly {
		return a.program.Map(task)
	}
	shuffling := a.program.Shuffling(task.TaskContext)
	output, err := a.mapAndSort(task, shuffling, a.Job.Reducers(), shuffling.partitioner(&a.Job))
	if err != nil {
		return err
	}
	a.result.MapOutput = output
	task.Counters.Add(spec.MapMaterializedBytes, output.Bytes())
	return nil
}

func (a *attempt) mapAndSort(task *MapTask, shuffling Shuffling, partitions int, partition shuffle.Partitioner) (shuffle.Output, error) {
	config, err := a.shuffleConfig(shuffling.Combine)
	if err != nil {
		return shuffle.Output{}, err
	}
	config.CombineMinSpills = a.Job.Settings.CombineMinSpills
	memory := a.sortBuffer()
	if shuffling.UsesTable {
		half := len(memory) / 2 &^ (shuffle.MinSorterBytes - 1)
		task.TableMemory, memory = memory[:half], memory[half:]
	}
	task.Sorter = shuffle.NewSorter(config, memory, partitions, partition)
	defer task.Sorter.Close()
	if err := a.program.Map(task); err != nil {
		return shuffle.Output{}, err
	}
	output, stats, err := task.Sorter.Finish()
	a.count(stats)
	task.Counters.AddAll(shuffling.CombineCounters)
	return output, err
}

const (
	// A few records from each of many places tell more than many from one.
	sampleRecordsPerSection = 256
	// Longer keys are cut, which can only make reducers less even.
	maxSampleKeyBytes = 1 << 10
	maxSampleKeys     = 64 << 10
)

// runSample maps a little of the input, and picks the reducers' bounds from the keys.
func (a *attempt) runSample(task *MapTask) error {
	task.RecordsPerSection = sampleRecordsPerSection
	output, err := a.mapAndSort(task, a.program.Shuffling(task.TaskContext), 1, shuffle.ByHash(1))
	if err != nil {
		return err
	}
	file, err := os.Open(output.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	stride := task.Counters.Get(spec.MapOutputRecords)/maxSampleKeys + 1
	var sample [][]byte
	keys := shuffle.ReadSpan(file, output.Index[0])
	for keys.Next() {
		if key := keys.Key(); keys.Records()%stride == 0 {
			sample = append(sample, append([]byte{}, key[:min(len(key), maxSampleKeyBytes)]...))
		}
	}
	a.result.Bounds = shuffle.Bounds(sample, a.Job.Reducers())
	return keys.Err()
}
