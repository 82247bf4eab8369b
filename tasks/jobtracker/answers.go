package jobtracker

import (
	"slices"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// These two bound one answer. The node asks again at once for the rest.
	maxOutputsPerOrder = 10_000
	maxAssignedBytes   = 4 << 20
	// An event looks at this many waiting nodes. Each that it wakes causes
	// further events, so news of much work still reaches all in a few steps.
	idlePerEvent      = 8
	listenersPerEvent = 2
)

// Answer is the reply to a node's last heartbeat.
type Answer struct {
	Node     placement.NodeID
	Sequence uint64
	Orders   spec.Orders
}

// outbox finds the held heartbeats for which an event may be news. Its lists
// are in the order of their turns, and may have nodes that no longer wait.
type outbox struct {
	answers []Answer
	// touched nodes have to do with the present event.
	touched []*node
	// idle nodes wait for ready work, and listeners for map outputs.
	idle, listeners []*node
	// spreadOutputs of the outputs were there at the last event.
	spreadOutputs int
}

// Tick gives up silent nodes, finds stragglers, and answers every held
// heartbeat. Call it each spec.HeartbeatInterval.
func (t *Tracker) Tick(now time.Duration) []Answer {
	t.now, t.answers = now, t.answers[:0]
	if t.IsDecided() {
		return nil
	}
	t.forgivePause()
	for _, n := range t.nodes {
		t.checkOn(n)
	}
	t.rerunStranded()
	t.findStragglers()
	for _, n := range t.nodes {
		if n.isHeld {
			t.answer(n, t.ordersFor(n))
		}
	}
	t.touched = t.touched[:0]
	return t.answers
}

func (t *Tracker) touch(n *node) {
	if n.isHeld {
		t.touched = append(t.touched, n)
	}
}

func (t *Tracker) hold(n *node) {
	if !n.isIdle && n.beat.Work != spec.ReadyWork {
		n.isIdle, t.idle = true, append(t.idle, n)
	}
	if !n.isListening && runsReduce(n) {
		n.isListening, t.listeners = true, append(t.listeners, n)
	}
}

func (t *Tracker) spreadNews() {
	for _, n := range t.touched {
		t.answerIfNews(n)
	}
	t.touched = t.touched[:0]

	if t.spreadOutputs < len(t.outputs) {
		t.spreadOutputs = len(t.outputs)
		// The others hear by the next tick. Only the last output cannot wait.
		for told := 0; len(t.listeners) > 0 && (told < listenersPerEvent || t.phases[spec.Map].isDone()); {
			n := t.listeners[0]
			if n.isListening, t.listeners = false, t.listeners[1:]; t.answerIfNews(n) {
				told++
			}
		}
	}
	if t.phases[spec.Map].counts[pending]+t.phases[spec.Reduce].counts[pending] == 0 {
		return
	}
	for turns := min(len(t.idle), idlePerEvent); turns > 0 && len(t.idle) > 0; {
		n := t.idle[0]
		if n.isIdle, t.idle = false, t.idle[1:]; n.isHeld {
			if turns--; !t.answerIfNews(n) {
				t.hold(n)
			}
		}
	}
}

func (t *Tracker) answerIfNews(n *node) (isAnswered bool) {
	if !n.isHeld {
		return false
	}
	orders, beat := t.ordersFor(n), &n.beat
	isNews := beat.Slots > 0 || beat.HasMore || orders.Work != beat.Work || len(orders.Stop) > 0 || len(orders.Outputs) > 0
	if isNews {
		t.answer(n, orders)
	}
	return isNews
}

func (t *Tracker) answer(n *node, orders spec.Orders) {
	t.answers = append(t.answers, Answer{Node: n.ID, Sequence: n.beat.Sequence, Orders: orders})
	n.isHeld, n.beat.Attempts = false, nil
}

// ordersFor changes nothing unless the heartbeat offers slots.
func (t *Tracker) ordersFor(n *node) spec.Orders {
	beat := &n.beat
	orders := spec.Orders{AreMapsDone: t.phases[spec.Map].isDone()}
	for i := range beat.Attempts {
		if report := &beat.Attempts[i]; report.Outcome == spec.AttemptRunning && !report.IsStopping {
			if a := t.attempts[report.ID]; a == nil || !a.isRunner {
				orders.Stop = append(orders.Stop, report.ID)
			}
		}
	}
	next, work := t.nextFor(n)
	for size := int64(0); next != nil && len(orders.Start) < beat.Slots && size < maxAssignedBytes; next, work = t.nextFor(n) {
		if work == spec.EarlyWork && beat.IsReadyOnly {
			break
		}
		assignment := t.assign(next, n)
		orders.Start = append(orders.Start, assignment)
		for _, piece := range assignment.Split.Pieces {
			size += piece.DescriptionBytes()
		}
	}
	if orders.Work = work; len(orders.Start) < beat.Slots {
		n.isBusy = false
	}
	if known := beat.KnownOutputs; uint(known) < uint(len(t.outputs)) && runsReduce(n) {
		orders.Outputs = slices.Clip(t.outputs[known:min(len(t.outputs), known+maxOutputsPerOrder)])
	}
	return orders
}

func runsReduce(n *node) bool {
	return slices.ContainsFunc(n.running, func(a *attempt) bool { return a.id.Kind == spec.Reduce })
}
