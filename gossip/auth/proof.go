package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// ErrWrongToken means that the two ends of a connection hold different secrets.
var ErrWrongToken = errors.New("wrong token; run `mrnode token` on a member of that cluster to get the right one")

// BindingBytes is the length of a Binding.
const BindingBytes = 32

// Binding is keying material that both ends of one TLS connection share, and
// nobody else. A proof covers it, and so is worthless on any other connection.
type Binding [BindingBytes]byte

// MaxGreetingBytes bounds what a stranger can make a node read.
const MaxGreetingBytes = 1024

// side is part of a proof, so that one cannot be reflected to its sender.
type side byte

const (
	dialer side = iota + 1
	listener
)

// Prove is the dialer's half of admission. Each end sends a greeting,
//
//	+---------------+----------+------------------------------------------+
//	| length 2 (LE) | greeting | HMAC-SHA256(side, binding, greeting) 32  |
//	+---------------+----------+------------------------------------------+
//
// the dialer first. Prove returns the listener's greeting.
func (s Secret) Prove(conn io.ReadWriter, binding Binding, greeting []byte) ([]byte, error) {
	if err := send(conn, greeting, s.proof(dialer, binding, greeting)); err != nil {
		return nil, err
	}
	return s.receive(conn, listener, binding)
}

// Admit is the listener's half, and returns the dialer's greeting. A stranger
// gets an empty greeting and a proof of zeros: a clear refusal that tells nothing.
func (s Secret) Admit(conn io.ReadWriter, binding Binding, greeting []byte) ([]byte, error) {
	theirs, err := s.receive(conn, dialer, binding)
	if errors.Is(err, ErrWrongToken) {
		_ = send(conn, nil, make([]byte, sha256.Size))
	}
	if err != nil {
		return nil, err
	}
	return theirs, send(conn, greeting, s.proof(listener, binding, greeting))
}

func (s Secret) proof(from side, binding Binding, greeting []byte) []byte {
	mac := hmac.New(sha256.New, s.derive("admission"))
	mac.Write([]byte{byte(from)})
	mac.Write(binding[:])
	mac.Write(greeting)
	return mac.Sum(nil)
}

func send(conn io.Writer, greeting, proof []byte) error {
	if len(greeting) > MaxGreetingBytes {
		return tooLong(len(greeting))
	}
	message := binary.LittleEndian.AppendUint16(nil, uint16(len(greeting)))
	_, err := conn.Write(append(append(message, greeting...), proof...))
	return err
}

func (s Secret) receive(conn io.Reader, from side, binding Binding) ([]byte, error) {
	var header [2]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	length := int(binary.LittleEndian.Uint16(header[:]))
	if length > MaxGreetingBytes {
		return nil, tooLong(length)
	}
	message := make([]byte, length+sha256.Size)
	if _, err := io.ReadFull(conn, message); err != nil {
		return nil, err
	}
	greeting, proof := message[:length], message[length:]
	if !hmac.Equal(proof, s.proof(from, binding, greeting)) {
		return nil, ErrWrongToken
	}
	return greeting, nil
}

func tooLong(length int) error {
	return fmt.Errorf("a greeting of %d bytes is over the limit of %d", length, MaxGreetingBytes)
}
