package spec

// Counters maps a group and a name to a count.
type Counters map[string]map[string]int64

// Counter names one count.
type Counter struct{ Group, Name string }

// The engine's groups and counters keep Hadoop's names, where it has them.
const (
	taskGroup   = "org.apache.hadoop.mapreduce.TaskCounter"
	jobGroup    = "org.apache.hadoop.mapreduce.JobCounter"
	inputGroup  = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
	outputGroup = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
	ownGroup    = "mrnode"
)

// The engine's counters.
var (
	MapInputRecords      = Counter{taskGroup, "MAP_INPUT_RECORDS"}
	MapOutputRecords     = Counter{taskGroup, "MAP_OUTPUT_RECORDS"}
	MapOutputBytes       = Counter{taskGroup, "MAP_OUTPUT_BYTES"}
	MapMaterializedBytes = Counter{taskGroup, "MAP_OUTPUT_MATERIALIZED_BYTES"}
	CombineInputRecords  = Counter{taskGroup, "COMBINE_INPUT_RECORDS"}
	CombineOutputRecords = Counter{taskGroup, "COMBINE_OUTPUT_RECORDS"}
	SpilledRecords       = Counter{taskGroup, "SPILLED_RECORDS"}
	ShuffledMaps         = Counter{taskGroup, "SHUFFLED_MAPS"}
	FailedShuffle        = Counter{taskGroup, "FAILED_SHUFFLE"}
	ReduceShuffleBytes   = Counter{taskGroup, "REDUCE_SHUFFLE_BYTES"}
	ReduceInputGroups    = Counter{taskGroup, "REDUCE_INPUT_GROUPS"}
	ReduceInputRecords   = Counter{taskGroup, "REDUCE_INPUT_RECORDS"}
	ReduceOutputRecords  = Counter{taskGroup, "REDUCE_OUTPUT_RECORDS"}

	LaunchedMaps    = Counter{jobGroup, "TOTAL_LAUNCHED_MAPS"}
	LaunchedReduces = Counter{jobGroup, "TOTAL_LAUNCHED_REDUCES"}
	DataLocalMaps   = Counter{jobGroup, "DATA_LOCAL_MAPS"}
	ZoneLocalMaps   = Counter{jobGroup, "RACK_LOCAL_MAPS"}
	OtherLocalMaps  = Counter{jobGroup, "OTHER_LOCAL_MAPS"}
	FailedMaps      = Counter{jobGroup, "NUM_FAILED_MAPS"}
	FailedReduces   = Counter{jobGroup, "NUM_FAILED_REDUCES"}
	KilledMaps      = Counter{jobGroup, "NUM_KILLED_MAPS"}
	KilledReduces   = Counter{jobGroup, "NUM_KILLED_REDUCES"}

	BytesRead    = Counter{inputGroup, "BYTES_READ"}
	BytesWritten = Counter{outputGroup, "BYTES_WRITTEN"}

	Spills      = Counter{ownGroup, "SPILLS"}
	MergePasses = Counter{ownGroup, "MERGE_PASSES"}
	// SkippedRecords are the bad records that were set aside.
	SkippedRecords = Counter{ownGroup, "SKIPPED_RECORDS"}
	// SpeculativeAttempts counts the twins of stragglers, and SpeculativeWins those that finished first.
	SpeculativeAttempts = Counter{ownGroup, "SPECULATIVE_ATTEMPTS"}
	SpeculativeWins     = Counter{ownGroup, "SPECULATIVE_WINS"}
	// These two count what reached a task as a stream, not as a descriptor.
	StreamedInputBytes   = Counter{ownGroup, "STREAMED_INPUT_BYTES"}
	StreamedShuffleBytes = Counter{ownGroup, "STREAMED_SHUFFLE_BYTES"}
)

// Add raises a counter.
func (c Counters) Add(counter Counter, n int64) {
	if c[counter.Group] == nil {
		c[counter.Group] = map[string]int64{}
	}
	c[counter.Group][counter.Name] += n
}

// Get returns a count, or 0.
func (c Counters) Get(counter Counter) int64 { return c[counter.Group][counter.Name] }

// AddAll adds every count of other.
func (c Counters) AddAll(other Counters) {
	for group, counts := range other {
		for name, n := range counts {
			c.Add(Counter{group, name}, n)
		}
	}
}
