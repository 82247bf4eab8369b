package rpc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const echo Method[string, string] = "echo"

// server is a mux on a loopback port.
type server struct {
	mux    Mux
	addr   string
	client *Client
	dials  atomic.Int32
	stop   func()
}

func serve(t *testing.T) *server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{addr: listener.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { s.mux.ServeListener(ctx, listener) })
	s.stop = func() { cancel(); serving.Wait() }
	t.Cleanup(s.stop)
	s.client = NewClient(func(ctx context.Context, _ Lane) (net.Conn, error) {
		s.dials.Add(1)
		return new(net.Dialer).DialContext(ctx, "tcp", s.addr)
	})
	echo.Handle(&s.mux, func(_ context.Context, text string) (string, error) { return text, nil })
	return s
}

func requireEcho(t *testing.T, client *Client, text string) {
	t.Helper()
	if got, err := echo.Call(t.Context(), client, text); err != nil || got != text {
		t.Errorf("echo of %d bytes: %d bytes, %v", len(text), len(got), err)
	}
}

func TestCallsReuseOneConnection(t *testing.T) {
	s := serve(t)
	for _, text := range []string{"", "not UTF-8: \xff", strings.Repeat("x", 1<<20)} {
		requireEcho(t, s.client, text)
		requireEcho(t, s.mux.InProcess(t.Context()), text)
	}
	if dials := s.dials.Load(); dials != 1 {
		t.Errorf("%d dials", dials)
	}
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	s := serve(t)
	var callers sync.WaitGroup
	for caller := range 2 * maxIdleConns {
		callers.Go(func() {
			for call := range 20 {
				requireEcho(t, s.client, fmt.Sprint(caller, "/", call))
			}
		})
	}
	callers.Wait()
}

func TestErrorKindsCrossTheWire(t *testing.T) {
	const full, busy Kind = "full", "busy"
	s := serve(t)
	identities := []error{full, busy, fs.ErrNotExist, context.DeadlineExceeded, ErrUnreachable, ErrLost}
	for i, c := range []struct{ sent, want error }{
		{fmt.Errorf("disk: %w", full), full},
		{busy.Errorf("try in %d s", 3), busy},
		{errors.Join(errors.New("first"), &fs.PathError{Op: "stat", Path: "/a", Err: fs.ErrNotExist}), fs.ErrNotExist},
		{context.DeadlineExceeded, context.DeadlineExceeded},
		{errors.New("full"), nil},
		{fmt.Errorf("a third node is %w", ErrUnreachable), nil},
		{ErrLost, nil},
	} {
		fail := Method[Empty, Empty](fmt.Sprint("fail", i))
		fail.Handle(&s.mux, func(context.Context, Empty) (Empty, error) { return Empty{}, c.sent })
		_, err := fail.Call(t.Context(), s.client, Empty{})
		if err == nil || err.Error() != c.sent.Error() {
			t.Fatalf("sent %q, got %v", c.sent, err)
		}
		relayed := decodeError(encodeError(fmt.Errorf("relayed: %w", err)))
		for _, identity := range identities {
			if want := errors.Is(c.want, identity); errors.Is(err, identity) != want || errors.Is(relayed, identity) != want {
				t.Errorf("sent %q: is %q should be %v", c.sent, identity, want)
			}
		}
	}
}

func TestBadRequestsGetErrors(t *testing.T) {
	s := serve(t)
	if _, err := Method[Empty, Empty]("absent").Call(t.Context(), s.client, Empty{}); !errors.Is(err, ErrNoMethod) {
		t.Errorf("unknown method: %v", err)
	}
	if _, err := Method[int, string](echo).Call(t.Context(), s.client, 7); err == nil || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("wrong type: %v", err)
	}
	if _, err := echo.Call(t.Context(), s.client, string(make([]byte, MaxMessageBytes))); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("huge request: %v", err)
	}
	requireEcho(t, s.client, "still serving")
}

func TestCancellationReachesTheHandler(t *testing.T) {
	const wait Method[Empty, Empty] = "wait"
	s := serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	wait.Handle(&s.mux, func(ctx context.Context, _ Empty) (Empty, error) {
		cancel()
		<-ctx.Done()
		close(ended)
		return Empty{}, nil
	})
	if _, err := wait.Call(ctx, s.client, Empty{}); !errors.Is(err, ErrLost) || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled while waiting: %v", err)
	}
	<-ended
	if _, err := wait.Call(ctx, s.client, Empty{}); !errors.Is(err, ErrUnreachable) {
		t.Errorf("cancelled before sending: %v", err)
	}
	requireEcho(t, s.client, "no stale answer")
}

func TestLostDiffersFromUnreachable(t *testing.T) {
	const die Method[Empty, Empty] = "die"
	s := serve(t)
	release := make(chan struct{})
	die.Handle(&s.mux, func(context.Context, Empty) (Empty, error) {
		go s.stop()
		<-release
		return Empty{}, nil
	})
	if _, err := die.Call(t.Context(), s.client, Empty{}); !errors.Is(err, ErrLost) || errors.Is(err, ErrUnreachable) {
		t.Errorf("the peer died during the call: %v", err)
	}
	close(release)
	s.stop()
	if _, err := die.Call(t.Context(), s.client, Empty{}); !errors.Is(err, ErrUnreachable) || errors.Is(err, ErrLost) {
		t.Errorf("the peer was dead before the call: %v", err)
	}
}
