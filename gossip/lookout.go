package gossip

import "github.com/mrnode/mrnode/gossip/mesh"

// Lookout lets a mesh follow a view.
func Lookout(view View) mesh.Lookout {
	return func() ([]mesh.Sighting, <-chan struct{}) {
		changed := view.Changed()
		var sightings []mesh.Sighting
		for _, m := range view.Members() {
			sightings = append(sightings, mesh.Sighting{ID: m.ID, Addr: m.Addr, BootID: m.BootID, Alive: m.Alive})
		}
		return sightings, changed
	}
}
