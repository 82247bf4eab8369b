package rpc

import (
	"context"
	"maps"
	"slices"
)

// Guard decides on each request before its body is decoded. The handler gets the
// context that it returns.
type Guard func(ctx context.Context, method string) (context.Context, error)

// Methods returns the names of the calls and of the streams that the mux serves.
func (m *Mux) Methods() (calls, streams []string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.calls)), slices.Sorted(maps.Keys(m.streams))
}
