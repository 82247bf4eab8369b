package rpc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// These describe the caller's own connection, so they never cross the wire: a
// handler that returns one has still been reached, and has answered.
var (
	// ErrUnreachable means that the request was not sent and had no effect.
	ErrUnreachable = errors.New("unreachable")
	// ErrLost means that the request may have been carried out, but no answer came.
	ErrLost = errors.New("contact lost")
)

// Kind is a sentinel error that errors.Is still finds on the other side of a
// call. Its text is its identity, so declare each once, as a constant.
type Kind string

func (k Kind) Error() string { return string(k) }

// Errorf returns an error of this kind whose text is only the given message.
func (k Kind) Errorf(format string, args ...any) error {
	return &remoteError{Message: fmt.Sprintf(format, args...), Kinds: []Kind{k}}
}

// standardErrors cross the wire as if they were kinds.
var standardErrors = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid,
	context.Canceled, context.DeadlineExceeded,
}

type remoteError struct {
	Message string
	Kinds   []Kind
}

func (e *remoteError) Error() string { return e.Message }

func (e *remoteError) Is(target error) bool {
	_, isKind := target.(Kind)
	return (isKind || slices.Contains(standardErrors, target)) && slices.Contains(e.Kinds, Kind(target.Error()))
}

func encodeError(err error) []byte {
	sent := remoteError{Message: err.Error(), Kinds: appendKinds(nil, err)}
	for _, standard := range standardErrors {
		if errors.Is(err, standard) {
			sent.Kinds = append(sent.Kinds, Kind(standard.Error()))
		}
	}
	return must(Marshal(sent))
}

func appendKinds(kinds []Kind, err error) []Kind {
	switch err := err.(type) { //nolint:errorlint // this is the walk of the error tree
	case Kind:
		return append(kinds, err)
	case *remoteError:
		return append(kinds, err.Kinds...)
	case interface{ Unwrap() error }:
		return appendKinds(kinds, err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			kinds = appendKinds(kinds, inner)
		}
	}
	return kinds
}

func decodeError(payload []byte) error {
	received, err := Unmarshal[remoteError](payload)
	if err != nil {
		return fmt.Errorf("%w: malformed error: %w", ErrLost, err)
	}
	return &received
}

// lost explains a broken connection, by the context if that is what broke it.
// It hides the cause's identity: an io.EOF here must not pass for a clean end.
func lost(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ErrLost, ctx.Err())
	}
	return fmt.Errorf("%w: %s", ErrLost, cause.Error())
}

// Failure is an error inside a message, for a batch whose items fail one by
// one. The zero value is success.
type Failure []byte

// NewFailure keeps the text and the kinds of err, which may be nil.
func NewFailure(err error) Failure {
	if err == nil {
		return nil
	}
	return encodeError(err)
}

// Err returns the error, as a call would have.
func (f Failure) Err() error {
	if len(f) == 0 {
		return nil
	}
	return decodeError(f)
}
