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

// Accept hands each new connection to take, until ctx ends or the listener is
// closed. When it returns, the listener is closed.
func Accept(ctx context.Context, listener net.Listener, take func(net.Conn)) {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			take(conn)
		case ctx.Err() != nil || errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}

// ServeListener serves every connection that listener accepts. When ctx ends it
// closes the listener and waits for the running handlers.
func (m *Mux) ServeListener(ctx context.Context, listener net.Listener) {
	var serving sync.WaitGroup
	defer serving.Wait()
	Accept(ctx, listener, func(conn net.Conn) {
		serving.Go(func() { m.Serve(ctx, conn) })
	})
}
