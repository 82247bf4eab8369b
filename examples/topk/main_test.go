package main

import (
	"testing"

	"github.com/mrnode/mrnode/tasks/mr/mrtest"
)

func TestListsTheCommonestWordsFirst(t *testing.T) {
	mrtest.Run(t, job, mrtest.Lines("d c b a", "d c b", "d e f"), mrtest.Flags("--top", "3")).Want("3\td", "2\tb", "2\tc")
}
