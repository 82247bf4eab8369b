package mesh

import (
	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/placement"
)

// Follow takes addresses from view until Close, and breaks the links to a node
// that fails or restarts, so that calls to it end at once. Call it once.
func (m *Mesh) Follow(view gossip.View) {
	seen := map[placement.NodeID]gossip.Member{}
	changed := view.Changed()
	m.apply(view.Members(), seen)
	m.running.Go(func() {
		for {
			select {
			case <-changed:
			case <-m.ctx.Done():
				return
			}
			changed = view.Changed()
			m.apply(view.Members(), seen)
		}
	})
}

// apply acts on changes only: a link may know of a restart before gossip does,
// and old news must not break it.
func (m *Mesh) apply(members []gossip.Member, seen map[placement.NodeID]gossip.Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, now := range members {
		before, known := seen[now.ID]
		seen[now.ID] = now
		if now.ID == m.self || known && before.Alive == now.Alive && before.BootID == now.BootID {
			continue
		}
		p := m.peerLocked(now.ID)
		switch {
		case !now.Alive:
			p.drop(func(l *link) bool { return l.greeting.BootID == now.BootID }, true)
		case known || len(p.inbound) == 0:
			p.sawBoot(now.BootID, now.Addr)
		}
	}
}
