package rpc

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// acceptPause lets a shortage of descriptors pass without spinning.
const acceptPause = 50 * time.Millisecond

// ServeListener serves every connection that listener accepts. When ctx ends it
// closes the listener and waits for the running handlers.
func (m *Mux) ServeListener(ctx context.Context, listener net.Listener) {
	var serving sync.WaitGroup
	defer serving.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			serving.Go(func() { m.Serve(ctx, conn) })
		case ctx.Err() != nil || errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}
