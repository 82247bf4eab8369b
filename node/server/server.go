// Package server answers the client API from a node's store and gossip.
package server

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/gossip/auth"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store"
	"github.com/mrnode/mrnode/store/catalog"
)

// Server is what the client API needs of a node.
type Server struct {
	Store  *store.Store
	View   gossip.View
	Secret auth.Secret

	// farewells is held for reading by each client that follows a leave.
	farewells sync.RWMutex
}

// Register serves the API on mux.
func (s *Server) Register(mux *rpc.Mux) {
	api.GetStatus.Handle(mux, s.status)
	api.GetToken.Handle(mux, func(context.Context, rpc.Empty) (string, error) { return s.Secret.Token(), nil })
	api.GetContacts.Handle(mux, s.contacts)
	s.registerHealth(mux)

	api.GetSpace.Handle(mux, s.space)
	api.Unchanged.Handle(mux, s.unchanged)
	api.Stat.Handle(mux, s.stat)
	api.Glob.Handle(mux, s.glob)
	api.List.Handle(mux, s.list)
	api.Read.Handle(mux, s.read)
	api.Mkdir.Handle(mux, s.mkdir)
	s.registerEdits(mux)
	api.Put.Handle(mux, s.put)
	api.FenceWrite.Handle(mux, s.fenceWrite)
	api.PutSmall.Handle(mux, s.putSmall)
}

// status takes the members from the roster: gossip forgets failed nodes at a
// restart, and has heard of nodes that were refused.
func (s *Server) status(context.Context, rpc.Empty) (api.Status, error) {
	status := api.Status{Cluster: s.Secret.ClusterID()}
	for _, member := range s.Store.Roster().Members {
		node := api.NodeStatus{Name: member.Name, Addr: member.Addr, Zone: member.Zone, Leaving: member.State == catalog.Leaving}
		if heard, _ := gossip.Find(s.View, member.ID); heard.Alive {
			node.Alive, node.Addr = true, heard.Addr
			node.Load, node.FreeBytes, node.Slots = heard.Load, heard.FreeBytes, heard.Slots
		}
		status.Nodes = append(status.Nodes, node)
	}
	slices.SortFunc(status.Nodes, func(a, b api.NodeStatus) int { return cmp.Compare(a.Name, b.Name) })
	return status, nil
}
