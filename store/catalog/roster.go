package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
)

// ErrNameTaken means that another member has the name.
const ErrNameTaken rpc.Kind = "the name is taken"

// Member is a node's line in the roster.
type Member struct {
	ID     placement.NodeID `cbor:"1,keyasint"`
	Name   string           `cbor:"2,keyasint"`
	Zone   string           `cbor:"3,keyasint,omitempty"`
	Weight uint64           `cbor:"4,keyasint"`
	// Addr is where the node last said it listens.
	Addr string `cbor:"5,keyasint,omitempty"`
}

// Roster says who belongs to the cluster. Members is shared and read-only.
type Roster struct {
	// Version grows with each change. It is zero until a new node has a copy.
	Version uint64 `cbor:"1,keyasint"`
	// Epoch is drawn when the catalog is created, and tells it from any other.
	Epoch   uint32   `cbor:"2,keyasint"`
	Members []Member `cbor:"3,keyasint"`
}

// Member looks a node up.
func (r Roster) Member(id placement.NodeID) (Member, bool) {
	for _, member := range r.Members {
		if member.ID == id {
			return member, true
		}
	}
	return Member{}, false
}

var rosterKey = Key{Shard: 0, Name: "\x00roster"}

const rosterMethod rpc.Method[Roster, rpc.Empty] = "catalog.roster"

const (
	// rosterPollInterval matters only to a node that missed an announcement.
	rosterPollInterval = 2 * time.Second
	// announceTimeout bounds what a frozen member adds to a join.
	announceTimeout = time.Second
)

// layout is where a roster wants the shards.
type layout struct {
	roster  Roster
	ring    *placement.Ring
	voters  [ShardCount][]placement.NodeID
	leaders [ShardCount]placement.NodeID
}

// voterCount is odd from three members on: a fourth voter tolerates no more
// losses than three, and slows every write.
func voterCount(members int) int {
	if members >= 5 {
		return 5
	}
	return min(members, 3)
}

func newLayout(roster Roster) *layout {
	nodes := make([]placement.Node, len(roster.Members))
	for i, member := range roster.Members {
		nodes[i] = placement.Node{ID: member.ID, Zone: member.Zone, Weight: member.Weight}
	}
	l := &layout{roster: roster, ring: placement.NewRing(nodes)}
	if len(nodes) == 0 {
		return l
	}
	// Sixteen draws are too few to even out, so the least busy voter leads.
	led := map[placement.NodeID]int{}
	for shard := range Shard(ShardCount) {
		l.voters[shard] = l.ring.Order([]byte{'s', byte(shard)})[:voterCount(len(nodes))]
		l.leaders[shard] = slices.MinFunc(l.voters[shard], func(a, b placement.NodeID) int { return led[a] - led[b] })
		led[l.leaders[shard]]++
	}
	return l
}

// Roster returns this node's copy, which needs no other node and may be stale.
func (c *Catalog) Roster() Roster { return c.layout.Load().roster }

// Ring returns the ring of Roster.
func (c *Catalog) Ring() *placement.Ring { return c.layout.Load().ring }

// FetchRoster returns the current roster, and updates this node's copy.
func (c *Catalog) FetchRoster(ctx context.Context) (Roster, error) {
	item, err := c.Get(ctx, rosterKey)
	if err != nil {
		return Roster{}, err
	}
	roster, err := rpc.Unmarshal[Roster](item.Value)
	if err != nil {
		return Roster{}, err
	}
	roster.Version = item.Version
	return roster, c.adoptRoster(roster)
}

// Register adds a member to the roster, or updates its line.
func (c *Catalog) Register(ctx context.Context, member Member) error {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	for {
		roster, err := c.FetchRoster(ctx)
		if err != nil || slices.Contains(roster.Members, member) {
			return err
		}
		others := slices.DeleteFunc(slices.Clone(roster.Members), func(other Member) bool { return other.ID == member.ID })
		if at := slices.IndexFunc(others, func(other Member) bool { return other.Name == member.Name }); at >= 0 {
			return ErrNameTaken.Errorf("the cluster already has a node named %q, at %s; choose another name", member.Name, others[at].Addr)
		}
		roster.Members = append(others, member)
		roster.Version, err = c.Commit(ctx, Put(rosterKey, Encode(roster)).IfVersion(roster.Version))
		if errors.Is(err, fsys.ErrConflict) {
			continue
		}
		if err != nil {
			return err
		}
		c.announce(ctx, roster)
		return c.adoptRoster(roster)
	}
}

// announce tells the live members, so that the next write uses the new ring.
func (c *Catalog) announce(ctx context.Context, roster Roster) {
	ctx, cancel := context.WithTimeout(ctx, announceTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for _, member := range roster.Members {
		if member.ID != c.self && c.seemsAlive(member.ID) {
			calls.Go(func() { _, _ = rosterMethod.Call(ctx, c.network.Peer(member.ID), roster) })
		}
	}
	calls.Wait()
}

func (c *Catalog) receiveRoster(_ context.Context, roster Roster) (rpc.Empty, error) {
	return rpc.Empty{}, c.adoptRoster(roster)
}

func (c *Catalog) adoptRoster(roster Roster) error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.running.Done()
	c.rosterMu.Lock()
	defer c.rosterMu.Unlock()
	if roster.Version <= c.Roster().Version {
		return nil
	}
	if err := c.db.Set(rosterCopyKey, Encode(roster), pebble.Sync); err != nil {
		return err
	}
	c.layout.Store(newLayout(roster))
	c.post(func() {}) // wakes the loop to move seats
	return nil
}

func (c *Catalog) followRoster() {
	for ok := true; ok; ok = sleep(c.ctx, rosterPollInterval) {
		if _, err := c.FetchRoster(c.ctx); err != nil {
			c.logger.Debug("the roster was not refreshed", "error", err)
		}
	}
}
