package mesh

import (
	"crypto/ed25519"
	"crypto/rand"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/mrnode/mrnode/placement"
)

// Identity is the seed of a node's Ed25519 key.
type Identity [ed25519.SeedSize]byte

// NewIdentity returns an identity that nobody else has.
func NewIdentity() Identity {
	var identity Identity
	_, _ = rand.Read(identity[:]) // documented never to fail
	return identity
}

// NodeID returns the identity's libp2p peer id, as text.
func (i Identity) NodeID() placement.NodeID {
	return nodeID(must(peer.IDFromPrivateKey(i.key())))
}

func (i Identity) key() crypto.PrivKey {
	return must(crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(i[:])))
}

func nodeID(id peer.ID) placement.NodeID { return placement.NodeID(id.String()) }

// must is for conversions that hold for every Ed25519 key.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
