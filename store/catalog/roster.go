package catalog

import (
	"bytes"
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

// ErrNotMember means that the roster has no such node.
const ErrNotMember rpc.Kind = "not a member"

// MemberState says whether a member should keep data. The numbers are stored.
type MemberState uint8

// The states of a member.
const (
	In MemberState = iota
	// Out is a member that has been silent for too long. Its share goes to the
	// others until it returns.
	Out
	// Leaving is a member that is handing its share over for good.
	Leaving
)

// Member is a node's line in the roster.
type Member struct {
	ID     placement.NodeID `cbor:"1,keyasint"`
	Name   string           `cbor:"2,keyasint"`
	Zone   string           `cbor:"3,keyasint,omitempty"`
	Weight uint64           `cbor:"4,keyasint"`
	// Addr is where the node last said it listens.
	Addr  string      `cbor:"5,keyasint,omitempty"`
	State MemberState `cbor:"6,keyasint,omitempty"`
}

// Roster says who belongs to the cluster. Members is shared and read-only.
type Roster struct {
	// Version grows with each change. It is zero until a new node has a copy.
	Version uint64 `cbor:"1,keyasint"`
	// Epoch is drawn when the catalog is created or recovered, and tells it from any other.
	Epoch   uint32   `cbor:"2,keyasint"`
	Members []Member `cbor:"3,keyasint"`
	// Revision grows whenever data may have to move: not for a new name or address.
	Revision uint64 `cbor:"10,keyasint,omitempty"`
	// Mender is set from a recovery until that node has made the records agree.
	Mender placement.NodeID `cbor:"20,keyasint,omitempty"`
	// Purged means that the operator has given up the unrecorded blocks of earlier epochs.
	Purged bool `cbor:"21,keyasint,omitempty"`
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

// Named looks a node up by its name.
func (r Roster) Named(name string) (Member, bool) {
	if at := slices.IndexFunc(r.Members, func(member Member) bool { return member.Name == name }); at >= 0 {
		return r.Members[at], true
	}
	return Member{}, false
}

// Count returns how many members are in a state.
func (r Roster) Count(state MemberState) (count int) {
	for _, member := range r.Members {
		if member.State == state {
			count++
		}
	}
	return count
}

// With returns the roster with a member's line added or replaced.
func (r Roster) With(member Member) Roster {
	old, listed := r.Member(member.ID)
	if !listed || old.State != member.State || old.Zone != member.Zone || old.Weight != member.Weight {
		r.Revision++
	}
	r.Members = append(r.others(member.ID), member)
	return r
}

// Without returns the roster with no line for a node.
func (r Roster) Without(id placement.NodeID) Roster {
	if _, listed := r.Member(id); listed {
		r.Members, r.Revision = r.others(id), r.Revision+1
	}
	return r
}

func (r Roster) others(id placement.NodeID) []Member {
	return slices.DeleteFunc(slices.Clone(r.Members), func(member Member) bool { return member.ID == id })
}

// minRingNodes is the smallest cluster that can lose a node.
const minRingNodes = 3

// Ring orders the members that count toward copies and majorities: those that are
// in. If they are too few, some that are out follow them, with no share; so no
// failure makes a cluster content with fewer copies or voters than three.
func (r Roster) Ring() *placement.Ring {
	var nodes []placement.Node
	vacancies := minRingNodes - r.Count(In)
	for _, member := range r.Members {
		if member.State == In {
			nodes = append(nodes, placement.Node{ID: member.ID, Zone: member.Zone, Weight: max(member.Weight, 1)})
		} else if member.State == Out && vacancies > 0 {
			nodes, vacancies = append(nodes, placement.Node{ID: member.ID, Zone: member.Zone}), vacancies-1
		}
	}
	return placement.NewRing(nodes)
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
	// replaced is closed when a newer roster has been adopted.
	replaced chan struct{}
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
	l := &layout{roster: roster, ring: roster.Ring(), replaced: make(chan struct{})}
	in := roster.Count(In)
	if in == 0 {
		return l
	}
	seats := voterCount(l.ring.Len())
	// Sixteen draws are too few to even out, so the least busy voter leads.
	led := map[placement.NodeID]int{}
	for shard := range Shard(ShardCount) {
		l.voters[shard] = l.ring.Order([]byte{'s', byte(shard)})[:seats]
		l.leaders[shard] = slices.MinFunc(l.voters[shard][:min(seats, in)], func(a, b placement.NodeID) int { return led[a] - led[b] })
		led[l.leaders[shard]]++
	}
	return l
}

// RosterChanged is closed when this node's copy next changes. Take the channel
// before reading Roster, so that no change is missed.
func (c *Catalog) RosterChanged() <-chan struct{} { return c.layout.Load().replaced }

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

// Register adds a member to the roster, or updates its line but for the state.
func (c *Catalog) Register(ctx context.Context, member Member) error {
	return c.ChangeRoster(ctx, func(roster Roster) (Roster, error) { return roster.Admit(member) })
}

// Admit is With for what a node says of itself: it keeps the state, and refuses
// another member's name.
func (r Roster) Admit(member Member) (Roster, error) {
	if other, taken := r.Named(member.Name); taken && other.ID != member.ID {
		return r, ErrNameTaken.Errorf("the cluster already has a node named %q, at %s; choose another with --name", member.Name, other.Addr)
	}
	listed, _ := r.Member(member.ID)
	if member.State = listed.State; member == listed {
		return r, nil
	}
	return r.With(member), nil
}

// ChangeRoster replaces the current roster with what change makes of it, by
// compare-and-swap: change may run more than once.
func (c *Catalog) ChangeRoster(ctx context.Context, change func(Roster) (Roster, error)) error {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	for {
		old, err := c.FetchRoster(ctx)
		if err != nil {
			return err
		}
		roster, err := change(old)
		if err != nil || bytes.Equal(Encode(roster), Encode(old)) {
			return err
		}
		if roster.Count(In) == 0 {
			return errors.New("no other node could hold the data; add a node first")
		}
		roster.Version, err = c.Commit(ctx, Put(rosterKey, Encode(roster)).IfVersion(old.Version))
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
	close(c.layout.Swap(newLayout(roster)).replaced)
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
