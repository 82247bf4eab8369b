package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/catalog"
)

// rosterRetry paces the attempts of a node that waits for a majority.
const rosterRetry = time.Second

// watchMembers puts out the members that stay silent, and this one back in.
func (s *Service) watchMembers(ctx context.Context) {
	silentSince := map[placement.NodeID]time.Time{}
	for ctx.Err() == nil {
		rosterChanged, viewChanged := s.config.Catalog.RosterChanged(), s.config.View.Changed()
		wait, stillSilent := patrolInterval, map[placement.NodeID]time.Time{}
		for _, member := range s.config.Catalog.Roster().Members {
			var err error
			switch {
			case member.ID == s.config.Self && member.State == catalog.Out:
				err = s.changeState(ctx, member.ID, catalog.Out, catalog.In, nil)
			case member.State == catalog.In && !s.seemsAlive(member.ID):
				since, known := silentSince[member.ID]
				if !known {
					since = time.Now()
				}
				stillSilent[member.ID] = since
				if left := s.config.Settings.After - time.Since(since); left > 0 {
					wait = min(wait, left)
				} else {
					err = s.putOut(ctx, member)
				}
			}
			if err != nil {
				s.config.Logger.Debug("a member's state was not changed", "node", member.Name, "error", err)
				wait = min(wait, rosterRetry)
			}
		}
		silentSince = stillSilent
		select {
		case <-ctx.Done():
		case <-rosterChanged:
		case <-viewChanged:
		case <-time.After(wait):
		}
	}
}

// putOut asks the member after it has reached a majority: it may be this node
// that was cut off, and whose gossip has yet to catch up.
func (s *Service) putOut(ctx context.Context, member catalog.Member) error {
	err := s.changeState(ctx, member.ID, catalog.In, catalog.Out, func() error { return s.checkGone(ctx, member) })
	if err == nil {
		s.config.Logger.Warn("a node stays silent, so the others take over its data", "node", member.Name)
	}
	return err
}

// changeState does nothing unless the member is in the state from. check may be nil.
func (s *Service) changeState(ctx context.Context, node placement.NodeID, from, to catalog.MemberState, check func() error) error {
	return s.config.Catalog.ChangeRoster(ctx, func(roster catalog.Roster) (_ catalog.Roster, err error) {
		member, listed := roster.Member(node)
		if !listed || member.State != from {
			return roster, nil
		}
		if check != nil {
			err = check()
		}
		member.State = to
		return roster.With(member), err
	})
}

// checkGone fails unless nothing listens for a member, or gossip too has lost it.
func (s *Service) checkGone(ctx context.Context, member catalog.Member) error {
	err := s.config.Blocks.Ping(ctx, member.ID)
	starting := errors.Is(err, rpc.ErrNoMethod)
	if errors.Is(err, rpc.ErrLost) { // an old connection says nothing about a new one
		err = s.config.Blocks.Ping(ctx, member.ID)
	}
	if err == nil || starting || s.seemsAlive(member.ID) && !errors.Is(err, rpc.ErrUnreachable) {
		return fmt.Errorf("%s is running, at %s", member.Name, member.Addr)
	}
	return ctx.Err()
}

// Admit returns the roster with a new node in it, in the place of any member of
// the same name that is gone. It fails with catalog.ErrNameTaken if that one runs.
func (s *Service) Admit(ctx context.Context, roster catalog.Roster, newcomer catalog.Member) (catalog.Roster, error) {
	if old, taken := roster.Named(newcomer.Name); taken && old.ID != newcomer.ID && s.checkGone(ctx, old) == nil {
		roster = roster.Without(old.ID)
	}
	return roster.Admit(newcomer)
}

// Join writes the roster that Admit returns.
func (s *Service) Join(ctx context.Context, newcomer catalog.Member) error {
	return s.config.Catalog.ChangeRoster(ctx, func(roster catalog.Roster) (catalog.Roster, error) {
		return s.Admit(ctx, roster, newcomer)
	})
}

// Update records a member's new name, address, zone or weight. It fails with
// catalog.ErrNotMember for a node that was removed.
func (s *Service) Update(ctx context.Context, member catalog.Member) error {
	return s.config.Catalog.ChangeRoster(ctx, func(roster catalog.Roster) (catalog.Roster, error) {
		if _, listed := roster.Member(member.ID); !listed {
			return roster, catalog.ErrNotMember
		}
		return roster.Admit(member)
	})
}

// Remove forgets a member that is gone. With rehearse it only fails as it would.
func (s *Service) Remove(ctx context.Context, name string, rehearse bool) error {
	return s.config.Catalog.ChangeRoster(ctx, func(roster catalog.Roster) (catalog.Roster, error) {
		member, listed := roster.Named(name)
		if !listed {
			return roster, catalog.ErrNotMember.Errorf("the cluster has no node named %q; `mrnode status` lists the names", name)
		}
		if err := s.checkGone(ctx, member); err != nil {
			return roster, fmt.Errorf("%w; run `mrnode leave` there, which hands its data over first", err)
		}
		if rehearse {
			return roster, nil
		}
		return roster.Without(member.ID), nil
	})
}

// AwaitDeparture waits until this node, which must have been a member, is none.
// It returns nil if the node has left, and catalog.ErrNotMember if it was removed.
func (s *Service) AwaitDeparture(ctx context.Context) error {
	for {
		changed := s.config.Catalog.RosterChanged()
		roster := s.config.Catalog.Roster()
		if _, listed := roster.Member(s.config.Self); !listed && roster.Version > 0 {
			if s.handedOver.Load() {
				return nil
			}
			return catalog.ErrNotMember
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
