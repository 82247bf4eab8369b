package main

import (
	"testing"

	"github.com/mrnode/mrnode/tasks/mr/mrtest"
)

func TestOneRound(t *testing.T) {
	loaded := mrtest.Run(t, load, mrtest.Lines("a b", "a c", "a b", "b c", "d c"))
	loaded.Want("a\t1\tb,c", "b\t1\tc", "c\t1\t", "d\t1\tc")
	if got := loaded.Counter("billionths", "stranded"); got != 1e9 {
		t.Errorf("%d billionths are stranded, want all of c's rank", got)
	}
	ranked := mrtest.Run(t, spread, mrtest.Files(loaded.Files), mrtest.Flags("--damping", "0.5", "--stranded", "0.25"))
	ranked.Want("a\t0.625\tb,c", "b\t0.875\tc", "c\t1.875\t", "d\t0.625\tc")
	if got := mrtest.Run(t, report, mrtest.Files(ranked.Files)).Lines(); got[0] != "1.875\tc" {
		t.Errorf("got %q", got)
	}
}
