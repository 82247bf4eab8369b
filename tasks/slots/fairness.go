package slots

import (
	"cmp"
	"slices"
)

// account is a queue's standing on its node, or a job's in its queue.
type account struct {
	weight int
	// held counts the slots that work for it, or are granted to it.
	held int
	// usage is the slot-seconds that it has had, over its weight.
	usage float64
}

// fairness chooses among accounts. Whole slots go by weight. Those left over,
// and all if there are more accounts than slots, go by usage, so that shares
// come right over time even on one slot.
type fairness struct {
	// floor is the least usage at the last choice. A newcomer starts there: it
	// goes next, but has no credit for the time that it was away.
	floor float64
	// wanting has the accounts of the last choice.
	wanting []*account
}

// chooseAmong returns the candidate that gets the next of the free slots, or nil if none wants it.
func chooseAmong[T any](f *fairness, candidates []*T, free int, wants func(*T) (*account, bool)) *T {
	f.wanting = f.wanting[:0]
	for _, candidate := range candidates {
		if a, isWanting := wants(candidate); isWanting {
			f.wanting = append(f.wanting, a)
		}
	}
	if len(f.wanting) == 0 {
		return nil
	}
	best := f.choose(free)
	return candidates[slices.IndexFunc(candidates, func(candidate *T) bool {
		a, _ := wants(candidate)
		return a == best
	})]
}

func (f *fairness) choose(free int) *account {
	slots, weights := max(1, free), 0
	for _, a := range f.wanting {
		slots, weights, a.usage = slots+a.held, weights+a.weight, max(a.usage, f.floor)
	}
	const owedWhole, owedPart, owedNothing = 0, 1, 2
	debt := func(a *account) int {
		switch share := slots * a.weight; {
		case (a.held+1)*weights <= share:
			return owedWhole
		case a.held*weights < share:
			return owedPart
		}
		return owedNothing
	}
	return slices.MinFunc(f.wanting, func(a, b *account) int {
		byHeld, byUsage := cmp.Compare(a.held*b.weight, b.held*a.weight), cmp.Compare(a.usage, b.usage)
		if debt(a) == owedPart {
			return cmp.Or(debt(a)-debt(b), byUsage, byHeld)
		}
		return cmp.Or(debt(a)-debt(b), byHeld, byUsage)
	})
}

// advance moves the floor, once a slot has gone to one of the accounts.
func (f *fairness) advance() {
	f.floor = f.wanting[0].usage
	for _, a := range f.wanting {
		f.floor = min(f.floor, a.usage)
	}
}
