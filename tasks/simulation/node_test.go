package simulation

import (
	"fmt"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/slots"
	"github.com/mrnode/mrnode/tasks/spec"
)

const slotBytes = 64 << 20

// node is a machine.
type node struct {
	id       placement.NodeID
	zone     string
	slots    int
	process  *process
	isCutOff bool
	// seemsAlive is gossip's opinion, which lags.
	seemsAlive bool
	// isBad fails every task, and slowness multiplies their times.
	isBad    bool
	slowness float64
}

// process is one life of a node. It stands in for package tasktracker, and for the Service.
type process struct {
	*world
	node    *node
	bornAt  time.Duration
	isDead  bool
	thawsAt time.Duration

	core      *slots.Node
	usedSlots int
	members   map[*job]*member
	leaders   map[*job]*leader
	claims    map[*job]int
}

func (w *world) addNode(slots int) *node {
	n := &node{id: placement.NodeID(fmt.Sprint("n", len(w.nodes))), zone: fmt.Sprint(len(w.nodes) % 2), slots: slots, seemsAlive: true, slowness: 1}
	w.nodes, w.byID[n.id] = append(w.nodes, n), n
	w.boot(n)
	return n
}

func (w *world) boot(n *node) {
	w.serial++
	n.process = &process{
		world: w, node: n, bornAt: w.now, members: map[*job]*member{}, leaders: map[*job]*leader{}, claims: map[*job]int{},
		core: slots.New(slots.Config{ID: n.id, Boot: fmt.Sprint(w.serial), Slots: n.slots, MemoryBytes: int64(n.slots) * slotBytes}),
	}
}

func (n *node) isHealthy() bool {
	return !n.isCutOff && !n.process.isDead && n.process.thawsAt <= n.process.now
}

func (w *world) view() []jobtracker.Member {
	members := make([]jobtracker.Member, len(w.nodes))
	for i, n := range w.nodes {
		members[i] = jobtracker.Member{ID: n.id, Name: string(n.id), Zone: n.zone, Alive: n.seemsAlive, Slots: n.slots}
	}
	return members
}

// do acts now, or when the process thaws, or never if it is dead.
func (p *process) do(act func()) {
	switch {
	case p.isDead:
	case p.thawsAt > p.now:
		// What has piled up comes in any order.
		p.after(p.thawsAt-p.now+p.between(0, time.Millisecond), act)
	default:
		act()
	}
}

func (p *process) after(delay time.Duration, act func()) { p.world.after(delay, func() { p.do(act) }) }

func (p *process) clock() time.Duration { return p.now - p.bornAt }

// member is a job on one node, and the driver of its share of the slots.
type member struct {
	*process
	job       *job
	share     *slots.Job
	isEnded   bool
	interrupt func()

	runs     map[*slots.Attempt]*run
	reducers []*run
	outputs  map[spec.AttemptID]partitions
	// announced has the outputs of each answer.
	announced [][]spec.MapOutput
}

func (p *process) takeOffer(j *job, offer spec.Offer) {
	if m := p.members[j]; m != nil {
		m.share.Follow(p.clock(), offer)
		return
	}
	m := &member{process: p, job: j, interrupt: func() {}, runs: map[*slots.Attempt]*run{}, outputs: map[spec.AttemptID]partitions{}}
	p.members[j], m.share = m, p.core.Open(p.clock(), offer, m)
	m.beat()
}

func (p *process) endJob(j *job) {
	if m := p.members[j]; m != nil {
		delete(p.members, j)
		m.isEnded = true
		m.share.Close(p.clock())
	}
}

// Interrupt implements slots.Driver.
func (m *member) Interrupt() { m.interrupt() }

func (m *member) beat() {
	if m.isEnded {
		return
	}
	beat, leaderID := m.share.Heartbeat(m.clock())
	to, isInterrupted := m.byID[leaderID], false
	cancel := call(m.process, to, slots.HeartbeatTimeout, func(reply func(*spec.Orders)) {
		to.process.takeHeartbeat(m.job, beat, reply)
	}, func(orders *spec.Orders, _ bool) {
		if orders != nil {
			m.announce(m.share.Obey(m.clock(), beat, *orders))
		} else {
			m.share.Fail(m.clock(), beat, isInterrupted)
		}
		if orders != nil || isInterrupted {
			m.beat()
		} else {
			m.checkOnJob()
		}
	})
	m.interrupt = func() {
		if !isInterrupted {
			isInterrupted = true
			cancel()
		}
	}
}

func (m *member) checkOnJob() {
	isOver := false
	resume := func() {
		if !isOver {
			isOver = true
			m.beat()
		}
	}
	m.interrupt = func() { m.after(0, resume) }
	m.after(spec.HeartbeatInterval, func() {
		m.readRecord(m.job, func(r record, isRead bool) {
			if isRead && r.State.Ended() && !m.isEnded {
				m.note("a node found the end in the catalog", m.node.id, m.job.ID)
				m.endJob(m.job)
			}
			resume()
		})
	})
}
