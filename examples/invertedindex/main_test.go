package main

import (
	"testing"

	"github.com/mrnode/mrnode/tasks/mr/mrtest"
)

func TestListsEachFileOnce(t *testing.T) {
	books := mrtest.Files(map[string]string{
		"whale.txt":    "the sea\nthe whale\nthe sea\n",
		"old/fish.txt": "the fish\nthe sea\n",
	})
	mrtest.Run(t, job, books, mrtest.SideFile("stop.txt", "the\n"), mrtest.Flags("--stop-words", "stop.txt")).
		Want("fish\tfish.txt", "sea\tfish.txt,whale.txt", "whale\twhale.txt")
}
