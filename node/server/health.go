package server

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store"
	"github.com/mrnode/mrnode/store/catalog"
)

const (
	// progressInterval is as often as a person can read a changing line.
	progressInterval = 200 * time.Millisecond
	// farewellTimeout bounds what a frozen client adds to the stop of a node that has left.
	farewellTimeout = 2 * time.Second
)

func (s *Server) registerHealth(mux *rpc.Mux) {
	api.Fsck.Handle(mux, s.fsck)
	api.Leave.Handle(mux, s.leave)
	api.Stay.Handle(mux, func(ctx context.Context, name string) (rpc.Empty, error) {
		if err := s.checkNamed(name); err != nil {
			return rpc.Empty{}, err
		}
		return rpc.Empty{}, s.Store.Repair().Stay(ctx)
	})
	api.RemoveNode.Handle(mux, func(ctx context.Context, request api.RemoveNodeRequest) (rpc.Empty, error) {
		return rpc.Empty{}, s.Store.Repair().Remove(ctx, request.Name, request.Rehearse)
	})
}

func (s *Server) fsck(ctx context.Context, request api.FsckRequest, stream *rpc.Stream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // a check may run for hours without sending, and must end with its client
		_, _ = io.Copy(io.Discard, stream)
		cancel()
	}()
	checkup, err := s.Store.Fsck(ctx, request.Path, request.Verify, func(path string, tally store.Tally) error {
		return rpc.Send(stream, api.Finding{Path: path, Counts: api.BlockCounts(tally)})
	})
	if err != nil {
		return cause(err)
	}
	return rpc.Send(stream, api.Finding{
		Counts: api.BlockCounts(checkup.Tally), Healthy: checkup.Healthy(), Files: checkup.Files,
		WeakShards: checkup.WeakShards, SilentNodes: checkup.SilentNodes,
	})
}

// leave outlasts its work, so that the stream's end tells the client that the node stops.
func (s *Server) leave(ctx context.Context, name string, stream *rpc.Stream) error {
	err := s.followLeave(ctx, name, stream)
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// checkNamed guards against a client that has moved on from the node that it meant.
func (s *Server) checkNamed(name string) error {
	if self, listed := s.Store.Self(); !listed || self.Name != name {
		return fmt.Errorf("%s does not answer; start it, or see `mrnode remove`", name)
	}
	return nil
}

func (s *Server) followLeave(ctx context.Context, name string, stream *rpc.Stream) error {
	s.farewells.RLock()
	defer s.farewells.RUnlock()
	if err := s.checkNamed(name); err != nil {
		return err
	}
	if err := s.Store.Repair().Leave(ctx); err != nil {
		return err
	}
	for {
		left := s.Store.Repair().Progress()
		now, listed := s.Store.Self()
		if listed && now.State != catalog.Leaving {
			return errLeaveCancelled
		}
		progress := api.LeaveProgress{Name: name, Blocks: left.Blocks, Bytes: left.Bytes, Shards: left.Shards, Obstacle: left.Obstacle, Done: !listed}
		if err := rpc.Send(stream, progress); err != nil {
			return err
		}
		if progress.Done {
			_, err := io.Copy(io.Discard, stream)
			return err
		}
		select {
		case <-time.After(progressInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

const errLeaveCancelled rpc.Kind = "the leave was cancelled"

// AwaitFarewells waits briefly until the clients that follow a leave have heard of its end.
func (s *Server) AwaitFarewells() {
	heard := make(chan struct{})
	go func() {
		s.farewells.Lock()
		defer s.farewells.Unlock()
		close(heard)
	}()
	select {
	case <-heard:
	case <-time.After(farewellTimeout):
	}
}
