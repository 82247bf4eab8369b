package blocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/blockfile"
	"github.com/mrnode/mrnode/store/fsys"
)

// survey is the ring and the gossip view at one moment, for one goroutine.
type survey struct {
	service *Service
	ring    *placement.Ring
	members map[placement.NodeID]gossip.Member
	// outsiders are known to gossip and not to the ring. They may hold blocks:
	// they have left the roster, or this node's copy of it lags.
	outsiders []placement.NodeID
	probed    map[placement.NodeID]bool
}

func (s *Service) survey() *survey {
	v := &survey{
		service: s, ring: cmp.Or(s.config.Ring(), placement.NewRing(nil)),
		members: map[placement.NodeID]gossip.Member{}, probed: map[placement.NodeID]bool{},
	}
	for _, node := range v.ring.Nodes() {
		v.members[node.ID] = gossip.Member{ID: node.ID, Zone: node.Zone}
	}
	for _, member := range s.config.View.Members() {
		if _, inRing := v.members[member.ID]; !inRing {
			v.outsiders = append(v.outsiders, member.ID)
		}
		v.members[member.ID] = member
	}
	self := v.members[s.self]
	self.Alive = true
	v.members[s.self] = self
	return v
}

func (v *survey) alive(node placement.NodeID) bool { return v.members[node].Alive }

// answers gives a node that gossip does not vouch for a short chance to show
// that gossip lags.
func (v *survey) answers(ctx context.Context, node placement.NodeID) bool {
	s := v.service
	answered, known := v.probed[node]
	if !known && !s.silent.has(node) {
		err := s.ping(ctx, node, s.patience())
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			s.silent.add(node)
		}
		answered = err == nil
		v.probed[node] = answered
	}
	return answered
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// sortNearest puts this zone first, and then the least loaded.
func (v *survey) sortNearest(nodes []placement.NodeID) {
	zone := v.members[v.service.self].Zone
	slices.SortStableFunc(nodes, func(x, y placement.NodeID) int {
		a, b := v.members[x], v.members[y]
		return cmp.Or(trueFirst(a.Zone == zone, b.Zone == zone), cmp.Compare(a.Load, b.Load))
	})
}

// readOrder returns everyone: this node, the likely holders by nearness, the
// rest of the ring's order, and last those who seem dead.
func (v *survey) readOrder(id ID) []placement.NodeID {
	ringOrder := append(Order(v.ring, id), v.outsiders...)
	v.sortNearest(ringOrder[:min(len(ringOrder), DefaultReplication)])
	order := []placement.NodeID{v.service.self}
	for _, alive := range []bool{true, false} {
		for _, node := range ringOrder {
			if node != v.service.self && v.alive(node) == alive {
				order = append(order, node)
			}
		}
	}
	return order
}

// nodeError is why one node did not do its part.
type nodeError struct {
	node  placement.NodeID
	cause error
}

func (e *nodeError) Error() string { return fmt.Sprintf("%s: %v", e.node, e.cause) }

// maxCausesShown keeps an error to one readable line in a large cluster.
const maxCausesShown = 4

// describe lists each node's first failure, by the name that its operator knows.
func (v *survey) describe(failures []nodeError) string {
	var causes []string
	seen := map[placement.NodeID]bool{}
	for _, failure := range failures {
		if !seen[failure.node] && !errors.Is(failure.cause, errNotHere) {
			seen[failure.node] = true
			cause := strings.ReplaceAll(failure.cause.Error(), "\n", " ")
			causes = append(causes, cmp.Or(v.members[failure.node].Name, string(failure.node))+": "+cause)
		}
	}
	if more := len(causes) - maxCausesShown; more > 0 {
		causes = append(causes[:maxCausesShown], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(causes, "; ")
}

// clusterError is a failure of several nodes, with the kinds that it amounts to.
type clusterError struct {
	message string
	kinds   []error
}

func (e *clusterError) Error() string   { return e.message }
func (e *clusterError) Unwrap() []error { return e.kinds }

func anyCause(failures []nodeError, kind error) bool {
	return slices.ContainsFunc(failures, func(f nodeError) bool { return errors.Is(f.cause, kind) })
}

// unreadable explains why a read has run out of nodes.
func (v *survey) unreadable(id ID, failures []nodeError) error {
	causes := v.describe(failures)
	if causes == "" {
		return ErrUnreadable.Errorf("no node holds block %s: its file was removed, or every copy is lost", id)
	}
	kinds, advice := []error{ErrUnreadable}, "check the disks of those nodes"
	if anyCause(failures, blockfile.ErrCorrupt) {
		kinds = append(kinds, blockfile.ErrCorrupt)
	}
	if slices.ContainsFunc(failures, func(f nodeError) bool { return unanswered(f.cause) }) {
		kinds, advice = append(kinds, fsys.ErrUnavailable), "start the missing nodes"
	}
	return &clusterError{fmt.Sprintf("cannot read block %s (%s); %s", id, causes, advice), kinds}
}
