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
	server := &http.Server{
		Handler: g.screen(handler), BaseContext: func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: strangerTime, WriteTimeout: 2 * strangerTime, IdleTimeout: idleTime,
		// Strangers must not be able to fill the log.
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				room <- struct{}{} // this runs in the loop that accepts
				connections.Add(1)
			case http.StateClosed, http.StateHijacked:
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
