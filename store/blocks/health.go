package blocks

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
)

const alertMethod rpc.Method[Alert, rpc.Empty] = "blocks.alert"

const (
	// defaultRepairBytesPerSecond leaves half of a gigabit link, and of a
	// spinning disk, to jobs.
	defaultRepairBytesPerSecond = 64 << 20
	// confirmSpeedup lets the three checks that follow a move keep up with it.
	confirmSpeedup = 4
	// maxRemembered bounds the lists of suspect and of damaged replicas, at a few
	// MiB. A walk over all replicas finds the rest.
	maxRemembered = 1 << 16
)

// Alert tells a node's repair where to look.
type Alert struct {
	// Suspects are replicas that are damaged, or whose block has too few.
	Suspects []ID `cbor:"1,keyasint,omitempty"`
	// All makes every replica a suspect.
	All bool `cbor:"2,keyasint,omitempty"`
	// Misplaced means that replicas arrived by an outdated roster.
	Misplaced bool `cbor:"3,keyasint,omitempty"`
	// Loss means that this node has lost replicas, which only others can name.
	Loss bool `cbor:"-"`
}

// health is what a node knows of its replicas beyond their existence. None of it
// need survive a crash: damage is found again, and a drop ends with its marks.
type health struct {
	copyRate, confirmRate *rate.Limiter
	// restoring admits one restore at a time, so that holders who ask for the same
	// copy cause one transfer.
	restoring chan struct{}
	alerted   signal

	mu      sync.Mutex
	damaged map[ID]bool
	marked  map[ID]bool
	pending Alert

	// gate is held for reading while a replica is being committed.
	gate     sync.RWMutex
	refusing bool
}

func newHealth(bytesPerSecond int64) *health {
	return &health{
		copyRate: NewThrottle(bytesPerSecond), confirmRate: NewThrottle(confirmSpeedup * bytesPerSecond),
		restoring: make(chan struct{}, 1), alerted: newSignal(), damaged: map[ID]bool{}, marked: map[ID]bool{},
	}
}

// NewThrottle returns a limiter that can pace Verify.
func NewThrottle(bytesPerSecond int64) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(bytesPerSecond), frameBytes)
}

func (h *health) flags(id ID) (damaged, marked bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.damaged[id], h.marked[id]
}

func (h *health) setMarked(ids []ID, marked bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		if marked {
			h.marked[id] = true
		} else {
			delete(h.marked, id)
		}
	}
}

func (h *health) absolve(id ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.damaged, id)
}

func (h *health) forgetContents(contents map[[16]byte]bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.damaged, func(id ID, _ bool) bool { return contents[id.Content] })
}

// condemn alerts only at the first find, as every attempt to mend reads it again.
func (s *Service) condemn(id ID, cause error) {
	h := s.health
	h.mu.Lock()
	isNews := !h.damaged[id] && len(h.damaged) < maxRemembered
	if isNews {
		h.damaged[id] = true
	}
	h.mu.Unlock()
	if isNews {
		fault.Reach(fault.DamageFound, "")
		s.config.Logger.Warn("a replica on this node is damaged and will be replaced; check its disk", "block", id.String(), "error", cause)
		s.alert(Alert{Suspects: []ID{id}})
	}
}

// FailedDirs returns the data folders that are gone or suspect now, or have failed
// since the given time. A walk over the replicas may have missed theirs.
func (s *Service) FailedDirs(since time.Time) (dirs []string) {
	s.disks.freeBytes() // looks at each
	for _, d := range s.disks {
		if at := d.failedAt.Load(); d.suspect() || at != nil && at.After(since) {
			dirs = append(dirs, filepath.Dir(d.root))
		}
	}
	return dirs
}

// NoteLoss has the cluster restore replicas that this node has lost, as with a
// failed disk. It does not block.
func (s *Service) NoteLoss() { s.alert(Alert{Loss: true}) }

func (s *Service) alert(news Alert) {
	h := s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	p := &h.pending
	p.Suspects = append(p.Suspects, news.Suspects...)
	p.All = p.All || news.All || len(p.Suspects) > maxRemembered
	p.Misplaced, p.Loss = p.Misplaced || news.Misplaced, p.Loss || news.Loss
	if p.All {
		p.Suspects = nil
	}
	h.alerted.raise()
}

func (s *Service) serveAlert(_ context.Context, news Alert) (rpc.Empty, error) {
	s.alert(news)
	return rpc.Empty{}, nil
}

// Alerted wakes one waiter when TakeAlerts has something.
func (s *Service) Alerted() <-chan struct{} { return s.health.alerted }

// TakeAlerts returns the sum of the alerts since its last call.
func (s *Service) TakeAlerts() Alert {
	h := s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	taken := h.pending
	h.pending = Alert{}
	return taken
}

// SendAlert alerts a node in the background. A node that misses it has restarted
// or been cut off, which makes it look at everything anyway.
func (s *Service) SendAlert(node placement.NodeID, news Alert) {
	if s.enter() != nil {
		return
	}
	go func() {
		defer s.running.Done()
		_, _ = call(s.ctx, s, node, alertMethod, s.serveAlert, news)
	}()
}

// reportShort tells the holders of just written blocks if more nodes could take
// them by now. If none can, a node's return or arrival will wake repair.
func (s *Service) reportShort(replication int, holders [][]placement.NodeID, idAt func(i int) ID) {
	if !slices.ContainsFunc(holders, func(nodes []placement.NodeID) bool { return len(nodes) < replication }) {
		return
	}
	v, alive := s.survey(), 0
	for _, node := range v.ring.Nodes() {
		if v.alive(node.ID) {
			alive++
		}
	}
	short := map[placement.NodeID][]ID{}
	for i, nodes := range holders {
		if len(nodes) < min(replication, alive) {
			for _, node := range nodes {
				short[node] = append(short[node], idAt(i))
			}
		}
	}
	for node, ids := range short {
		s.SendAlert(node, Alert{Suspects: ids})
	}
}

var errRefusing = errors.New("it is leaving the cluster")

// Refuse says whether the node turns new replicas away, and treats its own as
// marked. Once it has returned for true, Replicas lists all that the node will ever
// acknowledge, and no node with an older roster can drop a copy on its word.
func (s *Service) Refuse(refusing bool) {
	if h := s.health; h.isRefusing() != refusing {
		h.gate.Lock()
		defer h.gate.Unlock()
		h.refusing = refusing
	}
}

func (h *health) isRefusing() bool {
	h.gate.RLock()
	defer h.gate.RUnlock()
	return h.refusing
}

func (s *Service) accept(commit func() error) error {
	s.health.gate.RLock()
	defer s.health.gate.RUnlock()
	if s.health.refusing {
		return errRefusing
	}
	return commit()
}
