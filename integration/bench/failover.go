package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/node/launch"
	"github.com/mrnode/mrnode/store"
)

const (
	failoverName = "failover"
	failoverRow  = "| %-20s | %-18s | %9s | %9s |\n"
)

// A leaderFault takes a node away, and returns what brings it back.
type leaderFault struct {
	name   string
	strike func(context.Context, *launch.Cluster, *launch.Node) (heal func() error, err error)
}

var leaderFaults = []leaderFault{
	{"killed", func(ctx context.Context, _ *launch.Cluster, node *launch.Node) (func() error, error) {
		node.Kill()
		return func() error { return node.Restart(ctx) }, nil
	}},
	{"frozen", func(_ context.Context, _ *launch.Cluster, node *launch.Node) (func() error, error) {
		return func() error { return node.Signal(syscall.SIGCONT) }, node.Signal(syscall.SIGSTOP)
	}},
	{"cut off", func(ctx context.Context, cluster *launch.Cluster, node *launch.Node) (func() error, error) {
		cut, err := cluster.CutOff(ctx, node)
		return func() error { cut.Lift(); return nil }, err
	}},
}

// runFailover times from a fault of a job's leader until a client of another
// node sees a new leader that has taken over the running tasks.
func runFailover(ctx context.Context, a *arena, table io.Writer) error {
	m, err := a.openCluster(ctx)
	if err != nil {
		return err
	}
	m.takesFaults = true
	defer func() { m.takesFaults = false }()
	defer m.stop()
	nodes := max(3, a.nodes)
	if err := m.restartEmpty(ctx, nodes); err != nil {
		return err
	}
	input := a.path("data", "three-lines")
	if err := os.WriteFile(input, []byte("a\nb\nc\n"), 0o644); err != nil {
		return err
	}
	if err := m.command(ctx, "fs", "put", input, storedInput); err != nil {
		return err
	}
	fmt.Fprintf(table, "Seconds until another node leads a job, on %d nodes, in %d runs each.\n\n", nodes, a.repeats)
	fmt.Fprintf(table, failoverRow, "The job's leader is", "It led its shard", "Fastest", "Slowest")
	fmt.Fprintln(table, "|---|---|--:|--:|")
	for _, fault := range leaderFaults {
		for _, ledShard := range []bool{false, true} {
			times := make([]float64, a.repeats)
			for i := range times {
				took, err := m.failOver(ctx, fault, ledShard)
				if err != nil {
					return fmt.Errorf("%s: %w", fault.name, err)
				}
				times[i] = took.Seconds()
				fmt.Fprintf(os.Stderr, "%s, led its shard %v: %.2f s\n", fault.name, ledShard, times[i])
			}
			answer := map[bool]string{false: "no", true: "yes"}[ledShard]
			fmt.Fprintf(table, failoverRow, fault.name, answer, fmt.Sprintf("%.2f", slices.Min(times)), fmt.Sprintf("%.2f", slices.Max(times)))
		}
	}
	fmt.Fprintln(table)
	return nil
}

func (m *onCluster) failOver(ctx context.Context, fault leaderFault, ledShard bool) (time.Duration, error) {
	if err := m.cluster.AwaitGossip(ctx); err != nil {
		return 0, err
	}
	job, err := m.startEndlessJob(ctx, ledShard)
	if err != nil {
		return 0, err
	}
	nodes := m.cluster.Nodes
	old := slices.IndexFunc(nodes, func(n *launch.Node) bool { return n.Name == job.Leader })
	door, err := nodes[(old+1)%len(nodes)].Client(ctx)
	if err != nil {
		return 0, err
	}
	defer door.Close()

	began := time.Now()
	heal, err := fault.strike(ctx, m.cluster, nodes[old])
	if err != nil {
		return 0, err
	}
	_, err = awaitRunning(ctx, door.Jobs(), job.ID, job.Term+1)
	took := time.Since(began)
	if err == nil {
		err = door.Jobs().Kill(ctx, job.ID)
	}
	if err != nil {
		return 0, err
	}
	return took, heal()
}

// startEndlessJob submits jobs until one has a leader that does, or does not, lead its shard.
func (m *onCluster) startEndlessJob(ctx context.Context, ledShard bool) (job client.JobStatus, err error) {
	door, err := m.cluster.Nodes[0].Client(ctx)
	if err != nil {
		return job, err
	}
	defer door.Close()
	for {
		id, err := m.output(ctx, "streaming", "--detach", "-D", "mapreduce.job.maps=3", "-input", storedInput, "-output", storedOutput,
			"-mapper", "sleep 600", "-numReduceTasks", "0")
		if err == nil {
			job, err = awaitRunning(ctx, door.Jobs(), strings.TrimSpace(id), 1)
		}
		if err != nil {
			return job, err
		}
		overview, err := door.Overview(ctx)
		if err != nil || len(overview.Shards) > 0 && (overview.Shards[store.ShardOfJob(job.ID)].Leader == job.Leader) == ledShard {
			return job, err
		}
		if err := door.Jobs().Kill(ctx, job.ID); err != nil {
			return job, err
		}
	}
}

// awaitRunning asks again before the last question is answered, since one that
// went to the lost node would hide the moment of the change.
func awaitRunning(ctx context.Context, jobs client.Jobs, id string, term uint64) (client.JobStatus, error) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	found := make(chan client.JobStatus, 1)
	for {
		asking.Go(func() {
			if status, err := jobs.Status(ctx, id, false); err == nil && status.Term >= term && status.Maps.Running > 0 && status.Waiting == "" {
				select {
				case found <- status:
				default:
				}
			}
		})
		select {
		case status := <-found:
			return status, nil
		case <-ctx.Done():
			return client.JobStatus{}, fmt.Errorf("job %s ran no task in term %d: %w", id, term, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
