package gate

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// What a stranger can occupy. Further connections wait in the kernel's backlog.
const (
	maxConnections = 2048
	// maxHeaderBytes holds two of the longest paths, fully escaped.
	maxHeaderBytes = 32 << 10
	strangerTime   = 5 * time.Second
	// idleTime only follows a request that was admitted.
	idleTime = time.Minute
)

// Serve answers on listener until ctx ends, and then waits for its handlers. With
// a certificate it speaks TLS.
func (g *Gate) Serve(ctx context.Context, listener net.Listener, certificate *tls.Certificate, handler http.Handler, logger *slog.Logger) {
	var connections sync.WaitGroup
	defer connections.Wait()
	// A limiting listener would hide CloseWrite, without which a refusal can be lost in a reset.
	room := make(chan struct{}, maxConnections)
	var unwatch sync.Map
	server := &http.Server{
		Handler: g.screen(handler), BaseContext: func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: strangerTime, WriteTimeout: 2 * strangerTime, IdleTimeout: idleTime,
		DisableGeneralOptionsHandler: true, // it would keep a stranger's connection
		// Strangers must not be able to fill the log.
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				// Server.Close waits for the loop that accepts, which may be waiting here for room.
				unwatch.Store(conn, context.AfterFunc(ctx, func() { _ = conn.Close() }))
				room <- struct{}{}
				connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				stop, _ := unwatch.LoadAndDelete(conn)
				stop.(func() bool)()
				<-room
				connections.Done()
			}
		},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	if err := server.Serve(listener); ctx.Err() == nil {
		logger.Error("HTTP has stopped", "error", err)
	}
}
