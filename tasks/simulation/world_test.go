package simulation

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/mrnode/mrnode/placement"
)

// world is one run: a clock, a network, a catalog and nodes.
type world struct {
	*rand.Rand
	now    time.Duration
	events events
	serial int

	nodes []*node
	byID  map[placement.NodeID]*node
	jobs  []*job
	// unfinished counts the jobs whose records are active.
	unfinished int
	weather

	// trace, if not nil, gets what happens.
	trace      io.Writer
	violations []string
	// seen counts the things that the tests want to have happened.
	seen map[string]int
	// started has every attempt that began to run.
	started  []*run
	messages int
}

func newWorld(seed uint64) *world {
	return &world{Rand: rand.New(rand.NewPCG(seed, 0)), seen: map[string]int{}, byID: map[placement.NodeID]*node{}}
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}
func (e *events) Push(next any) { *e = append(*e, next.(event)) }
func (e *events) Pop() (last any) {
	last, *e = (*e)[len(*e)-1], (*e)[:len(*e)-1]
	return last
}

func (w *world) after(delay time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, event{w.now + delay, w.serial, do})
}

// runUntil reports whether the condition came true in time.
func (w *world) runUntil(limit time.Duration, condition func() bool) bool {
	for !condition() {
		if len(w.events) == 0 || w.events[0].at > limit {
			return false
		}
		next := heap.Pop(&w.events).(event)
		w.now = next.at
		next.do()
	}
	return true
}

func (w *world) runFor(duration time.Duration) {
	w.runUntil(w.now+duration, func() bool { return false })
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Int64N(int64(most-least)+1))
}

func (w *world) chance(probability float64) bool { return probability > 0 && w.Float64() < probability }

// note counts that something happened, and traces it with its details.
func (w *world) note(what string, details ...any) {
	w.seen[what]++
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%12v  %s %v\n", w.now, what, details)
	}
}

func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf("at %v: ", w.now)+fmt.Sprintf(format, args...))
}

// send delivers a message, or loses, delays or repeats it. The catalog is the nil node.
func (w *world) send(from, to *node, deliver func()) {
	w.messages++
	if from != to && (from != nil && from.isCutOff || to != nil && to.isCutOff) || w.isStormy() && w.chance(w.loss) {
		return
	}
	copies := 1
	if w.isStormy() && w.chance(w.repeats) {
		copies++
	}
	for range copies {
		delay := w.between(100*time.Microsecond, time.Millisecond)
		if w.isStormy() && w.chance(w.delays) {
			delay = w.between(0, 4*time.Second)
		}
		w.after(delay, deliver)
	}
}

// call is a request and its reply. done is called once, with isAnswered false
// after the timeout or a cancel, and never if the caller has died.
func call[T any](from *process, to *node, timeout time.Duration, handle func(reply func(T)), done func(answer T, isAnswered bool)) (cancel func()) {
	w := from.world
	end := func(answer T, isAnswered bool) {
		// Cleared, so that the timeout does not keep the request alive.
		if once := done; once != nil {
			done = nil
			once(answer, isAnswered)
		}
	}
	reply := func(answer T) { w.send(to, from.node, func() { from.do(func() { end(answer, true) }) }) }
	w.send(from.node, to, func() {
		if to == nil {
			handle(reply)
		} else {
			to.process.do(func() { handle(reply) })
		}
	})
	giveUp := func() { end(*new(T), false) }
	from.after(timeout, giveUp)
	return func() { from.after(0, giveUp) }
}

// tell is a message whose reply does not matter.
func tell(from *process, to *node, handle func(*process)) {
	from.send(from.node, to, func() { to.process.do(func() { handle(to.process) }) })
}
