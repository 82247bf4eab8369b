// Package fault lets the process that launched a node break that node's links and
// disk, and hold it at named steps.
//
// Rules arrive only over a socket that the node inherits from its launcher. No
// flag, port or request leads here, so a node that was started in any other way
// has no rules, and each hook costs it one comparison.
package fault

import (
	"slices"
	"syscall"
	"time"
)

// Rule is one fault in one node.
type Rule struct {
	// Peers are the HOST:PORT addresses to which the next four fields apply. A node
	// governs the connections that it dials and the datagrams that it sends.
	Peers []string
	// Mute holds back what the node sends, and Deaf what it is sent. As with TCP, a
	// connection that outlasts the rule then delivers it all.
	Mute, Deaf bool
	Delay      time.Duration
	// Loss is the share of datagrams that vanish, and of segments that are sent again.
	Loss float64

	// NoRoom leaves the disks no room for blocks, and DiskFull for any write.
	NoRoom, DiskFull bool

	// Step is watched for. With Hold, whoever reaches it waits until the rule is lifted.
	Step Step
	Hold bool
}

// Step names a place in a node's work.
type Step string

// The steps.
const (
	// BlockSynced: a replica is on disk, and still has its temporary name.
	BlockSynced Step = "block-synced"
	// FileStored: all of an upload's blocks are durable, and no entry names them.
	FileStored Step = "file-stored"
	// FileLinked: an upload is in its folder, and its client has not been told.
	FileLinked Step = "file-linked"
	// TransactionPrepared: the records are locked, and nothing is decided.
	TransactionPrepared Step = "transaction-prepared"
	// TransactionDecided: the outcome is fixed, and the records are still locked.
	TransactionDecided Step = "transaction-decided"
	// JobCommitting: a leader is about to publish its job's output.
	JobCommitting Step = "job-committing"
	// JobCommitted: that has succeeded or failed, and nothing has been released.
	JobCommitted Step = "job-committed"
	// DamageFound: a replica has failed its checksum.
	DamageFound Step = "damage-found"
)

// Facts are what a node tells its launcher and no client.
type Facts struct {
	// LedShards counts the catalog's shards that the node leads.
	LedShards int
	// MembersIn counts the members that hold data, by its copy of the roster.
	MembersIn int
	// Replicas are the ids of its blocks, in files or in its database.
	Replicas []string
}

// Reach marks a step. subject is the job or the file concerned, if there is one.
func Reach(step Step, subject string) {
	if attached != nil {
		attached.reach(step, subject)
	}
}

func (a *agent) reach(step Step, subject string) {
	for {
		now, holds := a.rules.Load(), false
		for _, rule := range now.list {
			if rule.Step == step {
				a.noteHit(rule, subject)
				holds = holds || rule.Hold
			}
		}
		if !holds {
			return
		}
		<-now.replaced
	}
}

// NoRoom reports whether the disks should seem to have no room for blocks.
func NoRoom() bool {
	return attached != nil && attached.hits(func(r *Rule) bool { return r.NoRoom || r.DiskFull })
}

// DiskError returns the error that a write should fail with, or nil.
func DiskError() error {
	if attached != nil && attached.hits(func(r *Rule) bool { return r.DiskFull }) {
		return syscall.ENOSPC
	}
	return nil
}

// Shorten returns usual, or short under a launcher. It is for the timers after
// which litter is cleared, so that a leak can be told from litter within seconds.
func Shorten(usual, short time.Duration) time.Duration {
	if attached != nil {
		return short
	}
	return usual
}

func (r *Rule) covers(addr string) bool { return slices.Contains(r.Peers, addr) }
