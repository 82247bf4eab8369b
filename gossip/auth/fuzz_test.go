package auth

import (
	"testing"

	"github.com/mrnode/mrnode/gossip/fuzztest"
)

func FuzzAdmission(f *testing.F) {
	var secret Secret
	dialed := fuzztest.NewConn(nil)
	_, _ = secret.Prove(dialed, Binding{}, []byte("hello")) // nobody answers
	fuzztest.Seed(f, dialed.Sent.Bytes())
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		if greeting, _, err := secret.Admit(fuzztest.NewConn(data), Binding{}, nil); err == nil && string(greeting) != "hello" {
			t.Errorf("admitted the greeting %q, which nobody has signed", greeting)
		}
	})
}
