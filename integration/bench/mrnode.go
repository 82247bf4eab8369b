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
	"time"

	"github.com/mrnode/mrnode/node/launch"
)

// buildMrnode builds the clone's command as it is released: static.
func buildMrnode(ctx context.Context, dir string) (binary string, err error) {
	binary = filepath.Join(dir, "mrnode")
	return binary, execute(ctx, []string{"CGO_ENABLED=0"}, "go", "build", "-o", binary, "github.com/mrnode/mrnode/cmd/mrnode")
}

// execute runs a command to its end, and shows its messages only if it fails.
func execute(ctx context.Context, env []string, program string, args ...string) error {
	_, err := outputOf(ctx, env, program, args...)
	return err
}

// outputOf is execute, and returns both of the command's outputs.
func outputOf(ctx context.Context, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	messages, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, bytes.TrimSpace(messages))
	}
	return string(messages), err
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
	takesFaults bool
	cluster     *launch.Cluster
	// env is for the commands.
	env []string
}

const storedInput, storedOutput = "/input", "/output"

// load starts a new cluster, so that its folder holds nothing else to warm.
func (m *onCluster) load(ctx context.Context, input string) error {
	if err := m.restartEmpty(ctx, m.nodes); err != nil {
		return err
	}
	return m.command(ctx, "fs", "put", input, storedInput)
}

// restartEmpty returns once the catalog has spread over the new nodes.
func (m *onCluster) restartEmpty(ctx context.Context, nodes int) (err error) {
	m.stop()
	if err := os.RemoveAll(m.dir); err != nil {
		return err
	}
	if m.cluster, err = launch.Start(ctx, launch.Options{Binary: m.binary, Dir: m.dir, Faults: m.takesFaults}, nodes); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := m.command(ctx, "fsck"); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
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

func (m *onCluster) command(ctx context.Context, args ...string) error {
	_, err := m.output(ctx, args...)
	return err
}

func (m *onCluster) output(ctx context.Context, args ...string) (string, error) {
	return outputOf(ctx, m.environment(), m.binary, args...)
}

// environment reaches this cluster, whichever one the user's own names.
func (m *onCluster) environment() []string {
	return append([]string{"MRNODE_DIR=" + m.cluster.Nodes[0].Dir, "MRNODE_NODE=", "MRNODE_TOKEN="}, m.env...)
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
