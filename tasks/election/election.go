// Package election has the decisions by which a job gets one leader at a time,
// and by which only that leader can end it. It does no I/O: the caller writes
// each new Seat by compare-and-swap on the version of the record that it read.
package election

import (
	"slices"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// PingInterval is how often a job's supervisor looks for its leader.
	PingInterval = 400 * time.Millisecond
	// deposeAfter of silence costs little if it is wrong: the term fences the
	// old leader, and its tasks' results are kept.
	deposeAfter = 2 * time.Second
	// inheritedSilence is what a new supervisor assumes. It takes over after at
	// least that much silence from the last one, which may have led the job too.
	inheritedSilence = time.Second

	// InviteTimeout is how long a candidate has to claim a job.
	InviteTimeout = 2 * time.Second
	// RecheckInterval is how soon a leader notices by itself that it was deposed.
	RecheckInterval = 2 * time.Second
)

// Seat is the part of a job's record that says who may act for the job.
type Seat struct {
	// Leader is empty until a node has claimed the job's present stage.
	Leader placement.NodeID
	Term   uint64
	State  spec.State
}

// Candidates returns the live nodes in the order in which they are invited. Each
// job has its own order, which spreads leaders evenly. The present one comes last.
func (s Seat) Candidates(job string, live []placement.Node) []placement.NodeID {
	candidates := placement.NewRing(live).Order([]byte(job))
	if i := slices.Index(candidates, s.Leader); i >= 0 {
		candidates = append(slices.Delete(candidates, i, i+1), s.Leader)
	}
	return candidates
}

// Claim returns the seat that a node writes on an invitation made in some term.
// One that comes late, or twice, must not depose the leader that it has brought about.
func (s Seat) Claim(self placement.NodeID, invitedIn uint64) (_ Seat, isOpen bool) {
	return Seat{Leader: self, Term: s.Term + 1, State: spec.Running}, s.IsHeldIn(invitedIn)
}

// IsHeldIn reports whether the leader of a term may still give orders, and
// write the job's end over this version of its record.
func (s Seat) IsHeldIn(term uint64) bool { return s.Term == term && !s.State.Ended() }

// Reply is what came of a ping.
type Reply uint8

// The replies. A seat without a leader counts as Declined.
const (
	Answered Reply = iota
	Silent
	Declined
)

// Step is what a supervisor does next.
type Step uint8

// The steps. After each, it waits for PingInterval and pings again.
const (
	Wait Step = iota
	Elect
	// Release frees the files of a job whose leader died after ending it.
	Release
)

// Watch is a supervisor's view of one version of a job's record. Its times are
// since it began.
type Watch struct {
	seat    Seat
	heardAt time.Duration
}

// NewWatch begins to watch a seat that was claimed about age ago.
func NewWatch(seat Seat, age time.Duration) *Watch {
	return &Watch{seat: seat, heardAt: -min(max(0, age), inheritedSilence)}
}

// PingTimeout is how long a ping that is sent now may take.
func (w *Watch) PingTimeout(now time.Duration) time.Duration {
	return max(PingInterval, w.heardAt+deposeAfter-now)
}

// Next takes the reply to a ping.
func (w *Watch) Next(now time.Duration, reply Reply) Step {
	switch {
	case reply == Answered:
		w.heardAt = now
		return Wait
	case reply == Silent && now-w.heardAt < deposeAfter:
		return Wait
	case w.seat.State.Ended():
		return Release
	}
	return Elect
}
