package simulation

import (
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

// weather says how likely each fault is, until calmAt.
type weather struct {
	calmAt time.Duration
	// For each message:
	loss, delays, repeats float64
	// For each attempt:
	failures, stragglers, corruption float64
	// For each step of an election or a commit:
	accidents float64
}

func (w *world) isStormy() bool { return w.now < w.calmAt }

// step is a moment in an election or a commit, just after which a node may have an accident.
type step string

const (
	inviting      step = "inviting"
	invited       step = "being invited"
	claiming      step = "sending its claim"
	claimWritten  step = "the writing of its claim"
	offering      step = "its first offers"
	decided       step = "its verdict"
	committing    step = "sending its commit"
	commitWritten step = "the writing of its commit"
	committed     step = "learning of its commit"
)

var steps = []step{inviting, invited, claiming, claimWritten, offering, decided, committing, commitWritten, committed}

type accident string

const (
	killed accident = "killed"
	frozen accident = "frozen"
	cutOff accident = "cut off"
)

var accidents = []accident{killed, frozen, cutOff}

func (a accident) at(s step) string { return "a node was " + string(a) + " after " + string(s) }

func (p *process) reach(s step) {
	// Most jobs commit only after the storm.
	if p.now < 5*p.calmAt && p.node.isHealthy() && p.chance(p.accidents) {
		a := accidents[p.IntN(len(accidents))]
		p.note(a.at(s), p.node.id)
		p.befall(p.node, a, p.between(100*time.Millisecond, 8*time.Second))
	}
}

// befall takes a healthy node away for a while. Gossip hears of both ends late.
func (w *world) befall(n *node, a accident, duration time.Duration) {
	switch a {
	case killed:
		n.process.isDead = true
		w.after(duration, func() { w.boot(n) })
	case frozen:
		n.process.thawsAt = w.now + duration
	case cutOff:
		n.isCutOff = true
		w.after(duration, func() { n.isCutOff = false })
	}
	for _, change := range []time.Duration{0, duration} {
		w.after(change+w.between(time.Millisecond, 4*time.Second), func() { n.seemsAlive = n.isHealthy() })
	}
}

// strike does one thing that may happen at any moment.
func (w *world) strike() {
	switch n, j := w.anyNode(), w.jobs[w.IntN(len(w.jobs))]; w.IntN(12) {
	case 0:
		w.note("all nodes were killed")
		for _, n := range w.nodes {
			if n.isHealthy() {
				w.befall(n, killed, w.between(0, 3*time.Second))
			}
		}
	case 1:
		w.note("a node joined", w.addNode(1+w.IntN(2)).id)
	case 2:
		if r := j.record; j.supervisor != nil && !r.State.Ended() {
			r.State, r.version = spec.Killed, r.version+1
			w.write(j, r)
		}
	case 3:
		w.note("gossip gave up a live node", n.id)
		n.seemsAlive = false
		w.after(w.between(0, 3*time.Second), func() { n.seemsAlive = n.isHealthy() })
	default:
		if a := accidents[w.IntN(len(accidents))]; n.isHealthy() {
			w.note("a node was "+string(a), n.id)
			w.befall(n, a, w.between(0, 8*time.Second))
		}
	}
}

// newStormyWorld has a few nodes and jobs, and its own mix of faults: some bugs
// show only when the other faults stay away.
func newStormyWorld(seed uint64) *world {
	w := newWorld(seed)
	perhaps := func(most float64) float64 { return float64(w.IntN(2)) * w.Float64() * most }
	w.weather = weather{
		calmAt: w.between(time.Second, 10*time.Second), loss: perhaps(0.1), delays: perhaps(0.1), repeats: perhaps(0.3),
		failures: perhaps(0.3), stragglers: perhaps(0.1), corruption: perhaps(0.3), accidents: perhaps(0.4),
	}
	mostSlots := 0
	for range 1 + w.IntN(4) {
		mostSlots = max(mostSlots, w.addNode(1+w.IntN(3)).slots)
	}
	if len(w.nodes) > 1 && w.chance(0.2) {
		w.anyNode().isBad = true
	}
	for range 1 + w.IntN(3) {
		maps, taskTime := 1+w.IntN(8), w.between(10*time.Millisecond, 600*time.Millisecond)
		if w.chance(0.02) {
			maps, taskTime = 300, 10*time.Millisecond
		}
		j := w.newJob(maps, w.IntN(4), taskTime)
		queue := w.IntN(3)
		j.Share = spec.QueueShare{Name: string(rune('a' + queue)), Weight: 1 + queue}
		j.hasRandomKeys, j.isDoomed = w.chance(0.7), w.chance(0.03)
		if w.chance(0.2) {
			j.slotsPerTask = 1 + w.IntN(mostSlots)
			j.Settings.TaskMemoryBytes = int64(j.slotsPerTask) * slotBytes
		}
		if w.chance(0.2) {
			j.stateBytes = slotBytes * 3 / 4
		}
		w.after(w.between(0, time.Second), func() { w.submit(j) })
	}
	for range w.IntN(5) {
		w.after(w.between(0, min(w.calmAt, 4*time.Second)), w.strike)
	}
	return w
}
