package repair

import (
	"slices"

	"github.com/mrnode/mrnode/placement"
)

// standing is what is known of one node, for one block.
type standing uint8

const (
	lacks standing = iota
	holds
	damaged
	// unfit nodes have failed to take a copy, as when they are full.
	unfit
	// unsure nodes gave no answer, though gossip has them alive.
	unsure
	// away nodes have failed, but not for long enough to be out.
	away
)

// urgency orders the work: the most endangered blocks come first.
type urgency uint8

const (
	lastCopy urgency = iota
	tooFew
	misplaced
	inPlace
)

// situation is all that decides what to do about a block.
type situation struct {
	// order has the members that are in, in the ring's order for the block.
	order       []placement.NodeID
	standings   []standing // by position in order
	replication int
	// spare counts the sound copies on members that are not in.
	spare int
	// moving lets copies go to the ring's choice even if there are enough.
	moving bool
}

// plan is who should hold a block, and who of those must be given it.
type plan struct {
	keepers, takers []placement.NodeID
	urgency         urgency
	// short means that too few nodes can take the block.
	short bool
	// waiting means that a keeper is silent, so nobody knows what it holds.
	waiting bool
}

func (s situation) plan() (p plan) {
	want := min(s.replication, len(s.order))
	keep := func(upTo int, suitable ...standing) {
		for i, node := range s.order {
			if len(p.keepers) < upTo && slices.Contains(suitable, s.standings[i]) && !slices.Contains(p.keepers, node) {
				p.keepers = append(p.keepers, node)
				switch s.standings[i] {
				case lacks, damaged:
					p.takers = append(p.takers, node)
				case unsure, away:
					p.waiting = true
				case holds, unfit:
				}
			}
		}
	}
	if s.moving {
		keep(want, holds, lacks, damaged, unsure, away)
	} else {
		keep(want, holds)
		keep(want, damaged)
		keep(want, unsure, away) // a silent node is taken to hold what is missing
		keep(want, lacks)
	}
	p.short = len(p.keepers) < want

	copies := s.spare
	for _, standing := range s.standings {
		if standing == holds || standing == unsure {
			copies++
		}
	}
	if want > 1 && copies+len(p.takers) < 2 { // a last copy does not wait for a node's return
		keep(len(p.keepers)+1, lacks, damaged)
	}
	switch {
	case len(p.takers) == 0:
		p.urgency = inPlace
	case copies < min(want, 2):
		p.urgency = lastCopy
	case copies < want:
		p.urgency = tooFew
	default:
		p.urgency = misplaced
	}
	return p
}
