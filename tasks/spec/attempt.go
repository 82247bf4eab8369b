package spec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
)

// Kind is what a task does.
type Kind uint8

// The kinds. Describe and Sample run once, while a job is submitted.
const (
	Map Kind = iota
	Reduce
	Describe
	Sample
)

func (k Kind) String() string {
	return [...]string{"map", "reduce", "start-up", "sampling"}[k%4]
}

// AttemptID names one run of a task. It includes the term of the leader that
// assigned it, so that no id is used twice.
type AttemptID struct {
	_      struct{} `cbor:",toarray"`
	Kind   Kind
	Task   int
	Term   uint64
	Serial int
}

func (id AttemptID) String() string {
	return fmt.Sprintf("%s-%d-%d.%d", id.Kind, id.Task, id.Term, id.Serial)
}

// Assignment tells a TaskTracker to run an attempt.
type Assignment struct {
	ID    AttemptID
	Split Split
	// Earlier counts the task's attempts before this one, as far as its leader knows them.
	Earlier int `cbor:",omitempty"`
}

// Outcome is how an attempt stands.
type Outcome uint8

// The outcomes. Only AttemptFailed counts toward a task's limit of attempts.
const (
	AttemptRunning Outcome = iota
	AttemptSucceeded
	AttemptFailed
	// AttemptLost is no fault of the task: it was stopped, or its input went bad.
	AttemptLost
)

func (o Outcome) String() string {
	return [...]string{"running", "succeeded", "failed", "lost"}[o%4]
}

// OutagePatience is how long a job waits for nodes that its files depend on. It
// covers a reboot of every machine.
const OutagePatience = 5 * time.Minute

// IsOutage reports whether an error comes from nodes that may yet return.
func IsOutage(err error) bool {
	return (errors.Is(err, fsys.ErrUnavailable) || errors.Is(err, fsys.ErrOutcomeUnknown)) && !errors.Is(err, fsys.ErrFull)
}

// Report is the state of an attempt.
type Report struct {
	ID       AttemptID
	Outcome  Outcome
	Progress float64
	// Began and Ended are by the node's Heartbeat.Clock.
	Began, Ended time.Duration
	// InputBytes is how much map output a reduce has opened.
	InputBytes int64 `cbor:",omitempty"`
	// IsOutage marks an attempt that was lost because the store's nodes are away.
	IsOutage bool `cbor:",omitempty"`
	// IsStopping marks a running attempt that has been told to stop.
	IsStopping bool     `cbor:",omitempty"`
	Error      string   `cbor:",omitempty"`
	Counters   Counters `cbor:",omitempty"`
	// Digest identifies a map's output. For a reduce it is the sum of
	// InputDigest over the map outputs that it used.
	Digest uint64
	// Files are the staged output files. Any task may have some.
	Files []OutputFile `cbor:",omitempty"`
	// Status is what the task last said that it was doing.
	Status string `cbor:",omitempty"`
	// Cause goes with the Error of an attempt that failed in its process.
	Cause *Cause `cbor:",omitempty"`
	// Unfetchable lists the maps whose output this reduce could not get.
	Unfetchable []AttemptID `cbor:",omitempty"`
}

// MaxTaskFiles is how many output files one attempt may write.
const MaxTaskFiles = 10_000

// OutputFile is a staged file, and its path inside the job's output.
type OutputFile struct {
	Name  string
	Entry fsys.Entry
}

// MapOutput says where a finished map's output is.
type MapOutput struct {
	_       struct{} `cbor:",toarray"`
	Attempt AttemptID
	Node    placement.NodeID
	Digest  uint64
}

// InputDigest is this output's share of the digest of a reduce that reads it.
func (o MapOutput) InputDigest() uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], uint64(o.Attempt.Task))
	binary.LittleEndian.PutUint64(both[8:], o.Digest)
	return xxhash.Sum64(both[:])
}
