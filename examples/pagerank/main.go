// Pagerank ranks the pages of a graph, given as lines of "FROM TO". It is a driver:
// it runs on your machine, and submits jobs until their counters say that the
// ranks have settled. The jobs are in the folder round.
//
//	go run ./examples/pagerank /links /ranks
//
// It finds the cluster as the mrnode command does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"path"

	"github.com/mrnode/mrnode/node/client"
)

var (
	program   = flag.String("job", "./examples/pagerank/round", "the jobs' folder or binary")
	maxRounds = flag.Int("rounds", 50, "the most rounds to run")
	tolerance = flag.Float64("tolerance", 1e-4, "stop when the mean rank changes by less")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: pagerank [flags] INPUT OUTPUT")
	}
	if err := rank(context.Background(), flag.Arg(0), path.Clean(flag.Arg(1))); err != nil {
		log.Fatal(err)
	}
}

func rank(ctx context.Context, input, output string) (err error) {
	c, err := client.Connect(ctx, client.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	binary, err := c.Jobs().Build(ctx, *program)
	if err != nil {
		return err
	}
	defer binary.Close()
	run := func(request client.JobRequest) (client.JobStatus, error) {
		request.Name = "pagerank"
		return c.Jobs().Run(ctx, request, binary)
	}

	work := output + ".rounds"
	if err := errors.Join(c.MkdirAll(ctx, path.Dir(work)), c.Mkdir(ctx, work)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.RemoveTree(ctx, work)) }()
	pages := path.Join(work, "0")
	status, err := run(client.JobRequest{Args: []string{"--step=load"}, Inputs: []string{input}, Output: pages})
	if err != nil {
		return err
	}
	perPage := func(counter string) float64 {
		return float64(status.Counters["billionths"][counter]) / 1e9 / float64(max(1, status.Counters["pagerank"]["pages"]))
	}

	for round := 1; round <= *maxRounds; round++ {
		args := []string{"--step=spread", fmt.Sprint("--stranded=", perPage("stranded"))}
		next := path.Join(work, fmt.Sprint(round))
		if status, err = run(client.JobRequest{Args: args, Inputs: []string{pages}, Output: next}); err != nil {
			return err
		}
		if err := c.RemoveTree(ctx, pages); err != nil {
			return err
		}
		pages = next
		log.Printf("round %d: ranks changed by %.6f", round, perPage("change"))
		if perPage("change") < *tolerance {
			break
		}
	}
	_, err = run(client.JobRequest{Args: []string{"--step=report"}, Inputs: []string{pages}, Output: output})
	return err
}
