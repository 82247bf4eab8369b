package launch

import (
	"context"
	"net/netip"
	"slices"

	"github.com/mrnode/mrnode/gossip/fault"
)

// AddrsOf returns every address at which the nodes hear from others, for a rule's Peers.
func AddrsOf(nodes ...*Node) (addrs []string) {
	for _, node := range nodes {
		addrs = append(addrs, node.Addr, loopback(int(netip.MustParseAddrPort(node.Addr).Port())+1))
	}
	return addrs
}

// Injections are the rules that make up one fault.
type Injections []*fault.Injection

// Lift ends the fault.
func (all Injections) Lift() {
	for _, injection := range all {
		injection.Lift()
	}
}

// HasHit reports whether any of the rules has had an effect.
func (all Injections) HasHit() bool { return slices.ContainsFunc(all, (*fault.Injection).HasHit) }

// Impair applies a rule to the links from each of some nodes to each of others.
func Impair(from, to []*Node, rule fault.Rule) (all Injections) {
	rule.Peers = AddrsOf(to...)
	for _, node := range from {
		all = append(all, node.Faults.Inject(rule))
	}
	return all
}

// Partition cuts gossip and streams between two sets of nodes, in both directions.
func Partition(side, other []*Node) Injections {
	cut := fault.Rule{Mute: true, Deaf: true}
	return append(Impair(side, other, cut), Impair(other, side, cut)...)
}

// CutOff parts some nodes from the rest, and returns once that holds. Clients still
// reach them all. It needs Options.Faults, and waits for a node that is frozen.
func (c *Cluster) CutOff(ctx context.Context, side ...*Node) (Injections, error) {
	cut := Partition(side, slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return slices.Contains(side, n) }))
	for _, node := range c.Nodes {
		if err := node.Faults.Sync(ctx); err != nil && node.Running() {
			return cut, err
		}
	}
	return cut, nil
}
