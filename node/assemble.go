package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync/atomic"

	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/gossip/auth"
	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/gossip/mesh"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/tasks/machine"
)

// prepare settles who the node is and where it listens. It writes nothing.
func (n *Node) prepare(ctx context.Context, config Config) (err error) {
	if n.home.isNew() {
		n.record, err = newRecord(config)
	} else {
		n.record, err = n.home.load()
	}
	if err != nil {
		return err
	}
	if err := n.takeSecret(config); err != nil {
		return err
	}
	saved := n.record.Settings
	n.savedName = saved.Name
	if n.record.Stage == joined {
		n.claimedDirs = saved.DataDirs
	}
	settings, err := config.Settings.over(saved)
	if err != nil {
		return err
	}
	if err := checkApart(append([]string{n.Dir()}, settings.DataDirs...)); err != nil {
		return err
	}
	if n.home.isNew() {
		err = n.home.checkEmpty(settings.DataDirs)
	} else {
		err = checkKept(saved.sized(n.Dir()).DataDirs, settings.sized(n.Dir()).DataDirs)
	}
	if err != nil {
		return err
	}

	if len(config.Seeds) > 0 {
		n.record.Seeds = nil
		for _, seed := range config.Seeds {
			n.record.Seeds = append(n.record.Seeds, api.WithDefaultPort(seed))
		}
	}
	if config.Readmit {
		n.record.Stage = joining
	}
	if n.record.Stage == joining {
		if err := n.findSponsor(ctx); err != nil {
			return err
		}
	}
	if err := n.checkStanding(ctx, config.Readmit); err != nil {
		return err
	}
	var member string
	if len(n.record.Seeds) > 0 {
		member = n.record.Seeds[0]
	}
	n.record.ListenIsDefault = settings.Listen == "" || n.record.ListenIsDefault && config.Settings.Listen == ""
	if n.record.ListenIsDefault && !isOnThisMachine(settings.Listen) {
		settings.Listen = ""
	}
	if n.addresses, err = findAddresses(ctx, settings, member); err != nil {
		return err
	}
	settings.Listen = cmp.Or(settings.Listen, n.addresses.bind.String())
	n.record.Settings = settings.named(n.addresses.bind.Port())
	n.settings = n.record.Settings.sized(n.Dir())
	return nil
}

func newRecord(config Config) (record, error) {
	identity := mesh.NewIdentity()
	r := record{Version: recordVersion, Identity: identity[:]}
	switch {
	case config.MustResume:
		return r, fmt.Errorf("%s holds no node to resume; check the directory, or start without --resume", config.Dir)
	case len(config.Seeds) == 0:
		r.Stage, r.Token = founding, auth.NewSecret().Token()
	case config.Token == "":
		return r, ErrNoToken
	default:
		r.Stage, r.Token = joining, config.Token
	}
	return r, nil
}

// ErrNoToken means that a new node was asked to join without a token.
var ErrNoToken = errors.New("joining needs --token; `mrnode token` prints it on any member")

func (n *Node) takeSecret(config Config) (err error) {
	if n.secret, err = auth.ParseToken(n.record.Token); err != nil {
		return err
	}
	if user := n.secret.ID().User(); user != "" {
		return fmt.Errorf("the token of %s cannot join a node; use the cluster's, which `mrnode token` prints on a member", user)
	}
	n.record.Token = n.secret.Token()
	if len(config.Seeds) == 0 || config.Token == "" {
		return nil
	}
	given, err := auth.ParseToken(config.Token)
	if err == nil && given != n.secret {
		err = fmt.Errorf("the node in %s belongs to another cluster than this token; join with an empty --dir", n.Dir())
	}
	return err
}

// openCore takes the ports before it writes, as they are the likelier to fail.
func (n *Node) openCore(ctx context.Context) error {
	identity, bootID := mesh.Identity(n.record.Identity), rand.Text()
	n.self = catalog.Member{ID: identity.NodeID(), Name: n.settings.Name, Zone: n.settings.Zone, Addr: n.Addr()}

	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(n.addresses.bind))
	if err != nil {
		return listenError(n.addresses.bind, err)
	}
	n.mesh, err = mesh.New(mesh.Config{
		Identity: identity, Secret: n.secret, Listener: listener, Addr: n.Addr(), BootID: bootID,
		Epoch: n.recovery.Roster.Epoch, Nodes: &n.nodes, Clients: &n.clients,
		HasEnded: func(ctx context.Context, id auth.TokenID) bool {
			_, err := n.store.Admit(ctx, id)
			return errors.Is(err, auth.ErrTokenEnded)
		},
	})
	if err != nil {
		return err
	}
	var opened atomic.Pointer[store.Store]
	// The store goes last: the mesh's handlers and gossip use it until they stop.
	n.onClose(func() error {
		if n.mesh.Close(); n.store == nil {
			return nil
		}
		return n.store.Close()
	})

	n.gossip, err = gossip.Start(gossip.Config{
		Self: gossip.Member{
			ID: n.self.ID, Name: n.self.Name, Zone: n.self.Zone, Addr: n.Addr(), Slots: n.settings.Slots, MemoryBytes: n.settings.MemoryBytes,
			BootID: bootID, Epoch: n.recovery.Roster.Epoch,
		},
		Bind: gossipBeside(n.addresses.bind), Advertise: gossipBeside(n.addresses.advertise),
		Key: n.secret.GossipKey(), Logger: n.logger,
		Vitals: func() gossip.Vitals {
			vitals := gossip.Vitals{Load: machine.LoadPerCore()}
			if s := opened.Load(); s != nil {
				vitals.FreeBytes = s.FreeBytes()
			}
			return vitals
		},
	})
	if err != nil {
		return listenError(gossipBeside(n.addresses.bind), err)
	}
	n.onClose(n.gossip.Close)
	n.mesh.Follow(gossip.Lookout(n.gossip))

	if err := n.listenHTTP(ctx); err != nil {
		return err
	}

	if err := n.openStore(); err != nil {
		return err
	}
	opened.Store(n.store)
	fault.Describe(n.facts)
	n.gossip.TellVitals()
	n.serveNewcomers()
	n.mesh.ServeNodes()
	return nil
}

func (n *Node) openStore() (err error) {
	if n.home.isNew() {
		// The identity must be durable before anything else bears its name.
		if err := n.home.save(n.record); err != nil {
			return err
		}
	}
	var lost map[string]error
	if n.dataDirs, lost, err = n.home.claimData(n.settings.DataDirs, n.claimedDirs, n.self.ID); err != nil {
		return err
	}
	for dir, cause := range lost {
		n.logger.Warn("a data folder has failed or is not mounted; the node goes on without it until its next start", "folder", dir, "error", cause)
	}
	// A data folder must be on record before it holds a block. A new name is
	// saved only once the cluster has accepted it.
	accepted := n.record
	accepted.Settings.Name = cmp.Or(n.savedName, n.settings.Name)
	if err := n.home.save(accepted); err != nil {
		return err
	}
	if n.self.Weight, err = capacityGiB(n.dataDirs); err != nil {
		return err
	}
	n.store, err = store.Open(store.Config{
		Dir: n.Dir(), DataDirs: n.dataDirs, LostDirs: slices.Sorted(maps.Keys(lost)),
		ReserveBytes: n.settings.ReserveBytes, Self: n.self, Found: n.record.Stage == founding,
		Network: n.mesh, Mux: &n.nodes, View: n.gossip, Logger: n.logger, Recovery: n.recovery, Repair: n.settings.Repair,
	})
	return err
}
