package blocks

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/gossip/rpc"
)

const abortMethod rpc.Method[rpc.RequestID, rpc.Empty] = "blocks.abort"

// resumeTimeout is how long a holder keeps a partial replica for a writer that is
// mending its chain. It covers a dozen stalled nodes in a row.
const resumeTimeout = time.Minute

var errSuperseded = errors.New("the writer has opened a later chain")

// upload is a partial replica that outlives the stream that feeds it.
type upload struct {
	replica *staged // nil until its first user has made it
	round   int
	aborted bool
	// While a stream uses the upload, oust ends that stream, and released is
	// closed when it has let go. Otherwise both are nil, and expiry runs.
	oust     context.CancelFunc
	released chan struct{}
	expiry   *time.Timer
}

type uploads struct {
	mu   sync.Mutex
	byID map[rpc.RequestID]*upload
}

// claim takes an upload over from any earlier round's stream.
func (us *uploads) claim(ctx context.Context, request writeRequest, oust context.CancelFunc) (*upload, error) {
	us.mu.Lock()
	defer us.mu.Unlock()
	if us.byID == nil {
		us.byID = map[rpc.RequestID]*upload{}
	}
	for {
		u := us.byID[request.Upload]
		if u == nil {
			u = &upload{}
			us.byID[request.Upload] = u
		}
		if request.Round < u.round {
			return nil, errSuperseded
		}
		u.round = request.Round
		if u.released == nil {
			u.stopExpiry()
			u.oust, u.released = oust, make(chan struct{})
			return u, nil
		}
		u.oust()
		released := u.released
		us.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		}
		us.mu.Lock()
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

func (u *upload) stopExpiry() {
	if u.expiry != nil {
		u.expiry.Stop()
		u.expiry = nil
	}
}

func (us *uploads) release(id rpc.RequestID, u *upload) {
	us.mu.Lock()
	defer us.mu.Unlock()
	close(u.released)
	u.oust, u.released = nil, nil
	if u.replica == nil || u.replica.committed || u.replica.broken || u.aborted {
		us.drop(id, u)
		return
	}
	var expiry *time.Timer
	expiry = time.AfterFunc(fault.Shorten(resumeTimeout, 15*time.Second), func() {
		us.mu.Lock()
		defer us.mu.Unlock()
		if u.expiry == expiry {
			us.drop(id, u)
		}
	})
	u.expiry = expiry
}

// drop discards an upload, or has its user do so. The caller holds us.mu.
func (us *uploads) drop(id rpc.RequestID, u *upload) {
	if u.released != nil {
		u.aborted = true
		u.oust()
		return
	}
	u.stopExpiry()
	delete(us.byID, id)
	if u.replica != nil {
		u.replica.close()
	}
}

func (us *uploads) discardAll() {
	us.mu.Lock()
	defer us.mu.Unlock()
	for id, u := range us.byID {
		us.drop(id, u)
	}
}

func (s *Service) serveAbort(_ context.Context, id rpc.RequestID) (rpc.Empty, error) {
	s.uploads.mu.Lock()
	defer s.uploads.mu.Unlock()
	if u := s.uploads.byID[id]; u != nil {
		s.uploads.drop(id, u)
	}
	return rpc.Empty{}, nil
}
