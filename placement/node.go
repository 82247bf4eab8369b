// Package placement is the ring: pure functions from members and a key to an
// order of nodes.
package placement

// NodeID identifies a node for life. It derives from the key in the node's
// directory, so a wiped node is a new node, whatever its name and address.
type NodeID string

// Node is what the ring knows of a member.
type Node struct {
	ID   NodeID
	Zone string
	// Weight is the node's share of the data, relative to the others'.
	Weight uint64
}
