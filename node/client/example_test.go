package client_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/mrnode/mrnode/node"
	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/node/launch"
)

func Example() {
	ctx := context.Background()
	dir, stop := startNode(ctx)
	defer stop()

	// The zero Options find the cluster as the mrnode command does.
	c, err := client.Connect(ctx, client.Options{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	if err := c.Upload(ctx, "/poems/rose.txt", strings.NewReader("a rose is a rose\n"), client.PutOptions{}); err != nil {
		log.Fatal(err)
	}
	poems := c.FS(ctx, "/poems")
	names, err := fs.Glob(poems, "*.txt")
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range names {
		text, err := fs.ReadFile(poems, name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s", name, text)
	}
	// Output: rose.txt: a rose is a rose
}

// startNode stands in for `mrnode start --dir DIR`.
func startNode(ctx context.Context) (dir string, stop func()) {
	dir, err := os.MkdirTemp("", "mrnode-example-")
	if err != nil {
		log.Fatal(err)
	}
	var ports launch.Cluster
	addr, err := ports.ReserveAddr()
	if err != nil {
		log.Fatal(err)
	}
	started, err := node.Start(ctx, node.Config{Dir: dir, Settings: node.Settings{Listen: addr}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	return dir, func() {
		_ = started.Close()
		ports.Close()
		_ = os.RemoveAll(dir)
	}
}
