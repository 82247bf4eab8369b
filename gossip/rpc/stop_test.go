package rpc

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"
)

// slowToClose lets a handler's last words overtake the hanging up.
type slowToClose struct{ net.Conn }

func (c slowToClose) Close() error {
	time.Sleep(50 * time.Millisecond)
	return c.Conn.Close()
}

func TestAServerThatStopsIsLostAndSaysNothingElse(t *testing.T) {
	const stream StreamMethod[string] = "stream"
	var mux Mux
	var stop context.CancelFunc
	echo.Handle(&mux, func(ctx context.Context, _ string) (string, error) {
		stop()
		return "", ctx.Err()
	})
	stream.Handle(&mux, func(ctx context.Context, _ string, _ *Stream) error {
		stop()
		return ctx.Err()
	})
	client := NewClient(func(context.Context, Lane) (net.Conn, error) {
		near, far := net.Pipe()
		var serving context.Context
		serving, stop = context.WithCancel(t.Context())
		go mux.Serve(serving, slowToClose{far})
		return near, nil
	})
	if _, err := echo.Call(t.Context(), client, ""); !errors.Is(err, ErrLost) {
		t.Errorf("a call got %v", err)
	}
	opened, err := stream.Open(t.Context(), client, "")
	if err == nil {
		defer opened.Close()
		_, err = Receive[string](opened)
	}
	if !errors.Is(err, ErrLost) {
		t.Errorf("a stream got %v", err)
	}
}
