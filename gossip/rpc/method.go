package rpc

import (
	"context"
	"fmt"
)

// Method names a call and fixes its types for both sides:
//
//	const stat rpc.Method[StatRequest, Entry] = "fs.stat"
type Method[Request, Response any] string

// Handle serves the method on mux.
func (m Method[Request, Response]) Handle(mux *Mux, handle func(context.Context, Request) (Response, error)) {
	register(mux, &mux.calls, string(m), func(ctx context.Context, body []byte) ([]byte, error) {
		request, err := Unmarshal[Request](body)
		if err != nil {
			return nil, fmt.Errorf("malformed %s request: %w", string(m), err)
		}
		response, err := handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return encodeMessage(response)
	})
}

// Call sends the request once and waits for the answer or the end of ctx.
func (m Method[Request, Response]) Call(ctx context.Context, peer *Client, request Request) (Response, error) {
	payload, err := encodeRequest(string(m), request)
	if err == nil {
		payload, err = peer.roundTrip(ctx, payload)
	}
	if err != nil {
		var none Response
		return none, err
	}
	return Unmarshal[Response](payload)
}

// StreamMethod names an exchange that starts with a request and goes on as a Stream.
type StreamMethod[Request any] string

// Handle serves the method on mux. When handle returns, the caller reads its
// error, or io.EOF for nil. The stream must not be used after that.
func (m StreamMethod[Request]) Handle(mux *Mux, handle func(context.Context, Request, *Stream) error) {
	register(mux, &mux.streams, string(m), func(ctx context.Context, body []byte, stream *Stream) error {
		request, err := Unmarshal[Request](body)
		if err != nil {
			return fmt.Errorf("malformed %s request: %w", string(m), err)
		}
		return handle(ctx, request, stream)
	})
}

// Open starts a stream on the bulk lane, without waiting for the peer to accept
// it. The end of ctx aborts the stream. The caller must close it.
func (m StreamMethod[Request]) Open(ctx context.Context, peer *Client, request Request) (*Stream, error) {
	return m.OpenOn(ctx, peer, Bulk, request)
}

// OpenOn is Open on a chosen lane.
func (m StreamMethod[Request]) OpenOn(ctx context.Context, peer *Client, lane Lane, request Request) (*Stream, error) {
	payload, err := encodeRequest(string(m), request)
	if err != nil {
		return nil, err
	}
	w, err := peer.connect(ctx, lane)
	if err != nil {
		return nil, err
	}
	stream := &Stream{ctx: ctx, wire: w, unwatch: context.AfterFunc(ctx, func() { _ = w.conn.Close() })}
	if err := stream.write(frameOpen, payload); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}
