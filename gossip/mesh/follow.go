package mesh

import "github.com/mrnode/mrnode/placement"

// Sighting is what gossip says of a node.
type Sighting struct {
	ID           placement.NodeID
	Addr, BootID string
	Alive        bool
}

// Lookout returns the current sightings, and a channel that closes when they change.
type Lookout func() ([]Sighting, <-chan struct{})

// Follow takes addresses from look until Close, and breaks the links to a node
// that fails or restarts, so that calls to it end at once. Call it once.
func (m *Mesh) Follow(look Lookout) {
	seen := map[placement.NodeID]Sighting{}
	sightings, changed := look()
	m.apply(sightings, seen)
	m.running.Go(func() {
		for {
			select {
			case <-changed:
			case <-m.ctx.Done():
				return
			}
			sightings, changed = look()
			m.apply(sightings, seen)
		}
	})
}

// apply acts on changes only: a link may know of a restart before gossip does,
// and old news must not break it.
func (m *Mesh) apply(sightings []Sighting, seen map[placement.NodeID]Sighting) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, now := range sightings {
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
