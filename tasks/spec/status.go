package spec

import (
	"time"

	"github.com/mrnode/mrnode/placement"
)

// State is where a job is in its life.
type State string

// The states. The last three are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Killed }

// Status is a job as its user sees it.
type Status struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Output string `json:"output"`
	State  State  `json:"state"`
	// Leader is a node's name.
	Leader string `json:"leader"`
	Term   uint64 `json:"term"`
	// Leaders has the latest claims, the present one last.
	Leaders []Leadership `json:"leaders,omitempty" cbor:",omitempty"`
	Queue   string       `json:"queue"`
	User    string       `json:"user,omitempty" cbor:",omitempty"`
	Key     string       `json:"key,omitempty" cbor:",omitempty"`
	// Submitted and Ended are by the clocks of the nodes that wrote them.
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero" cbor:",omitempty"`
	// Stage counts from 0. Progress is that stage's, but its counters include
	// those of the Earlier stages, which have none of their own.
	Stage   int        `json:"stage"`
	Stages  int        `json:"stages"`
	Earlier []Progress `json:"earlier_stages,omitempty" cbor:",omitempty"`
	Progress
	// Notes are advice on why the job is slower than it need be.
	Notes []string `json:"notes,omitempty" cbor:",omitempty"`
	// Error is why the job failed.
	Error string `json:"error,omitempty"`
	// Failure is set too if a task was the cause.
	Failure *TaskFailure `json:"failure,omitempty" cbor:",omitempty"`
}

// Leadership is one node's claim to lead a job.
type Leadership struct {
	Node  string    `json:"node"`
	Term  uint64    `json:"term"`
	Since time.Time `json:"since"`
}

// Progress is what a job's JobTracker knows of its tasks.
type Progress struct {
	Maps     Phase    `json:"maps"`
	Reduces  Phase    `json:"reduces"`
	Counters Counters `json:"counters"`
	// Waiting completes "the job waits for", and is empty while it gets on.
	Waiting string `json:"waiting,omitempty" cbor:",omitempty"`
	// Skew compares the finished reducers.
	Skew Skew `json:"skew,omitzero" cbor:",omitempty"`
	// Nodes names those that have run an attempt, as far as the leader has heard.
	Nodes []string `json:"nodes,omitempty" cbor:",omitempty"`
	// SlowestMap may still be running.
	SlowestMap SlowMap `json:"slowest_map,omitzero" cbor:",omitempty"`
	// Avoided names the nodes that get no more tasks, for failing some that succeeded elsewhere.
	Avoided []string `json:"avoided,omitempty" cbor:",omitempty"`
}

// Phase describes the maps or the reduces of a job.
type Phase struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	Running int `json:"running"`
	// Progress is from 0 to 1, and includes the tasks that are under way.
	Progress float64 `json:"progress"`
	// MeanElapsed is over the tasks that are done.
	MeanElapsed time.Duration `json:"mean_elapsed_ns"`
	// Began is when the first attempt did. Ended is zero until all tasks are done.
	Began time.Time `json:"began,omitzero" cbor:",omitempty"`
	Ended time.Time `json:"ended,omitzero" cbor:",omitempty"`
}

// SlowMap is the map that has taken longest.
type SlowMap struct {
	Task int `json:"task"`
	// File is that of its first piece.
	File    string        `json:"file"`
	Bytes   int64         `json:"bytes"`
	Elapsed time.Duration `json:"elapsed_ns"`
}

// Skew says how evenly the keys were spread.
type Skew struct {
	MeanBytes int64 `json:"mean_bytes"`
	// Largest has up to three partitions, the largest first.
	Largest []Partition `json:"largest"`
}

// Partition is the input of one reducer.
type Partition struct {
	Index   int           `json:"index"`
	Bytes   int64         `json:"bytes"`
	Records int64         `json:"records"`
	Elapsed time.Duration `json:"elapsed_ns"`
}

// Locality is how near a map ran to its input. A reduce has none.
type Locality string

// The localities.
const (
	DataLocal Locality = "node"
	ZoneLocal Locality = "zone"
	Remote    Locality = "remote"
)

// Attempt is one run of a task, as the job's leader saw it.
type Attempt struct {
	ID       AttemptID        `json:"id"`
	Node     placement.NodeID `json:"node_id"`
	NodeName string           `json:"node"`
	Locality Locality         `json:"locality,omitempty"`
	Outcome  Outcome          `json:"outcome"`
	Progress float64          `json:"progress"`
	// InputBytes is a map's split, or what a reduce has fetched.
	InputBytes int64 `json:"input_bytes"`
	// Status is what the task last said that it was doing.
	Status string `json:"status,omitempty" cbor:",omitempty"`
	// IsSpeculative marks the twin of a straggler.
	IsSpeculative bool `json:"speculative,omitempty" cbor:",omitempty"`
	// The times are by the leader's clock. Ended is zero while the attempt runs.
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero" cbor:",omitempty"`
	// Error is the first line of why it failed or was lost.
	Error string `json:"error,omitempty" cbor:",omitempty"`
}

// MaxFailurePieces of a failed map's input are kept in the job's record.
const MaxFailurePieces = 100

// TaskFailure is the task that ended a job.
type TaskFailure struct {
	// Stage counts from 0.
	Stage int `json:"stage"`
	// Attempts are the task's failed attempts, in order. The last ended the job.
	Attempts []Attempt `json:"attempts"`
	// Report is what the node said of the last one.
	Report Report `json:"report"`
	// Pieces are the first of a map's PieceCount pieces of input.
	Pieces     []Piece `json:"pieces,omitempty"`
	PieceCount int     `json:"piece_count,omitempty"`
}
