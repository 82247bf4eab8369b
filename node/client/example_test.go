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

// A driver runs a job on its own output until a counter says that it is done.
func ExampleJobs_Run() {
	ctx := context.Background()
	dir, stop := startNode(ctx)
	defer stop()
	c, err := client.Connect(ctx, client.Options{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if err := c.Upload(ctx, "/rounds/0", strings.NewReader("5\n12\n"), client.PutOptions{}); err != nil {
		log.Fatal(err)
	}

	program, err := c.Jobs().Build(ctx, "testdata/halve")
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()
	for round, unfinished := 1, int64(1); unfinished > 0; round++ {
		input, output := fmt.Sprint("/rounds/", round-1), fmt.Sprint("/rounds/", round)
		// With a key, a driver that is started again passes over the rounds that are done.
		status, err := c.Jobs().Run(ctx, client.JobRequest{Inputs: []string{input}, Output: output, Key: output}, program)
		if err != nil {
			log.Fatal(err)
		}
		unfinished = status.Counters["halve"]["unfinished"]
		fmt.Println(output, "has", unfinished, "unfinished")
	}
	// Output:
	// /rounds/1 has 2 unfinished
	// /rounds/2 has 1 unfinished
	// /rounds/3 has 0 unfinished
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
