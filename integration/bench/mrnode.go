package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/node/launch"
)

// buildMrnode builds the clone's command as it is released: static.
func buildMrnode(ctx context.Context, dir string) (binary string, err error) {
	binary = filepath.Join(dir, "mrnode")
	return binary, execute(ctx, []string{"CGO_ENABLED=0"}, "go", "build", "-o", binary, "github.com/mrnode/mrnode/cmd/mrnode")
}

// execute runs a command to its end, and shows its messages only if it fails.
func execute(ctx context.Context, env []string, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	if messages, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, bytes.TrimSpace(messages))
	}
	return nil
}

// withoutCluster is `mrnode run --local`, from a cold start each time.
type withoutCluster struct {
	onLocalFiles
	binary string
}

func (*withoutCluster) processes() []int { return nil }

func (m *withoutCluster) run(ctx context.Context, w workload, output string) error {
	return execute(ctx, nil, m.binary, slices.Concat([]string{"run", "--local", w.job, m.input, output}, w.flags)...)
}

// onCluster is `mrnode run` on running nodes that hold the input.
type onCluster struct {
	binary, dir string
	nodes       int
	cluster     *launch.Cluster
}

const storedInput, storedOutput = "/input", "/output"

// load starts a new cluster, so that its folder holds nothing else to warm.
func (m *onCluster) load(ctx context.Context, input string) (err error) {
	m.stop()
	if err := os.RemoveAll(m.dir); err != nil {
		return err
	}
	if m.cluster, err = launch.Start(ctx, launch.Options{Binary: m.binary, Dir: m.dir}, m.nodes); err != nil {
		return err
	}
	return m.command(ctx, "fs", "put", input, storedInput)
}

func (m *onCluster) warm() error { return readAll(m.dir) }

func (m *onCluster) run(ctx context.Context, w workload, _ string) error {
	return m.command(ctx, slices.Concat([]string{"run", w.job, storedInput, storedOutput}, w.flags)...)
}

func (m *onCluster) collect(ctx context.Context, output string) error {
	if err := m.command(ctx, "fs", "get", storedOutput, output); err != nil {
		return err
	}
	return m.command(ctx, "fs", "rm", "-r", "-skipTrash", storedOutput)
}

// command reaches this cluster, whichever one the user's environment names.
func (m *onCluster) command(ctx context.Context, args ...string) error {
	return execute(ctx, []string{"MRNODE_DIR=" + m.cluster.Nodes[0].Dir, "MRNODE_NODE=", "MRNODE_TOKEN="}, m.binary, args...)
}

func (m *onCluster) processes() []int {
	var ids []int
	for _, node := range m.cluster.Nodes {
		ids = append(ids, node.Pid())
	}
	return ids
}

func (m *onCluster) stop() {
	if m.cluster != nil {
		m.cluster.Close()
		m.cluster = nil
	}
}
