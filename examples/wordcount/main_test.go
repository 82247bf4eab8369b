package main

import (
	"testing"

	"github.com/mrnode/mrnode/tasks/mr/mrtest"
)

func TestCountsWords(t *testing.T) {
	text := mrtest.Lines("To be or", "not to be")
	mrtest.Run(t, job, text, mrtest.Flags("--min-length", "3")).Want("not\t1")
	mrtest.Run(t, job, text).Want("be\t2", "not\t1", "or\t1", "to\t2")
}
