package placement

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Ring orders nodes for any key, by weighted rendezvous hashing. That form of
// consistent hashing needs no virtual nodes to balance, and a change of members
// moves only the keys that must move. A Ring is immutable.
//
// Stored data is found by this order, so the arithmetic is a stored format. It
// uses integers only, as floating point differs between platforms.
type Ring struct {
	nodes     []ringNode // in the order of their ids
	zoneCount int
}

type ringNode struct {
	Node
	seed      uint64
	zoneIndex int
}

// NewRing returns the ring of nodes, which may be given in any order. A node of
// weight zero comes after all others.
func NewRing(nodes []Node) *Ring {
	ring := &Ring{nodes: make([]ringNode, len(nodes))}
	zones := map[string]int{}
	for i, node := range nodes {
		if _, seen := zones[node.Zone]; !seen {
			zones[node.Zone] = len(zones)
		}
		ring.nodes[i] = ringNode{Node: node, seed: xxhash.Sum64String(string(node.ID)), zoneIndex: zones[node.Zone]}
	}
	ring.zoneCount = len(zones)
	slices.SortFunc(ring.nodes, func(a, b ringNode) int { return cmp.Compare(a.ID, b.ID) })
	return ring
}

// Len returns the number of nodes.
func (r *Ring) Len() int { return len(r.nodes) }

// Nodes returns the nodes in the order of their ids.
func (r *Ring) Nodes() []Node {
	nodes := make([]Node, len(r.nodes))
	for i, node := range r.nodes {
		nodes[i] = node.Node
	}
	return nodes
}

// draw is one node's ticket for one key. The lowest distance per weight wins.
type draw struct {
	node     *ringNode
	distance uint64
	round    int // how many better nodes share its zone
}

// Order returns all nodes, best first. Every zone gives its best node before any
// gives its second, so the first n nodes span as many zones as they can.
func (r *Ring) Order(key []byte) []NodeID {
	keyHash := xxhash.Sum64(key)
	draws := make([]draw, len(r.nodes))
	for i := range r.nodes {
		node := &r.nodes[i]
		draws[i] = draw{node: node, distance: negativeLog2(mix(keyHash ^ node.seed))}
	}
	slices.SortFunc(draws, compareDraws)

	taken := make([]int, r.zoneCount)
	for i := range draws {
		node := draws[i].node
		draws[i].round = taken[node.zoneIndex]
		taken[node.zoneIndex]++
		if node.Weight == 0 {
			draws[i].round += len(draws)
		}
	}
	slices.SortStableFunc(draws, func(a, b draw) int { return cmp.Compare(a.round, b.round) })

	order := make([]NodeID, len(draws))
	for i, d := range draws {
		order[i] = d.node.ID
	}
	return order
}

// compareDraws compares distance/weight, by multiplying across.
func compareDraws(a, b draw) int {
	aHigh, aLow := bits.Mul64(a.distance, b.node.Weight)
	bHigh, bLow := bits.Mul64(b.distance, a.node.Weight)
	if order := cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow), cmp.Compare(a.distance, b.distance)); order != 0 {
		return order
	}
	return cmp.Compare(a.node.ID, b.node.ID)
}

// mix is the SplitMix64 finalizer: each input bit flips half of the output.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// fractionBits makes ties rare even among thousands of nodes.
const fractionBits = 24

// negativeLog2 returns -log2(x / 2^64) in fixed point, and never zero. It turns
// uniform hashes into exponential ones, whose minimum falls on each node in
// proportion to its weight.
func negativeLog2(x uint64) uint64 {
	x |= 1
	zeros := bits.LeadingZeros64(x)
	mantissa := x << zeros >> 32 // in [1, 2), with 31 bits after the point
	var fraction uint64
	for range fractionBits {
		mantissa = mantissa * mantissa >> 31
		bit := mantissa >> 32
		mantissa >>= bit
		fraction = fraction<<1 | bit
	}
	return uint64(zeros+1)<<fractionBits - fraction
}
