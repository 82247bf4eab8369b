package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestBlocksComeBackInTheCodecThatWasNamed(t *testing.T) {
	noise := make([]byte, 40_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, name := range Names() {
		named, err := Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		var scratch []byte
		for _, c := range []struct {
			raw  []byte
			want Codec
		}{
			{bytes.Repeat([]byte("ab"), 100), named},
			{make([]byte, 9<<20), named},
			{append(noise[:20_000:20_000], make([]byte, 2000)...), named},
			{[]byte("x"), None},
			{noise, None},
		} {
			dst := make([]byte, named.MaxEncodedLen(len(c.raw)))
			n, used := named.Encode(dst, c.raw)
			got, err := used.Decode(&scratch, dst[:n], len(c.raw))
			if used != c.want || err != nil || !bytes.Equal(got, c.raw) {
				t.Errorf("%s, %d bytes: used codec %d, got %d bytes, %v", name, len(c.raw), used, len(got), err)
			}
			var untouched []byte
			if _, err := used.Decode(&untouched, dst[:n], 1<<31); err == nil || untouched != nil {
				t.Errorf("%s: a damaged length gave %v and took %d bytes", name, err, cap(untouched))
			}
		}
	}
}
