package integration

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mrnode/mrnode/node/chaos"
)

// withOwnTemp returns a shell whose commands make their clusters in temp, and find no program to run.
func withOwnTemp(t *testing.T) (s shell, temp string) {
	temp = t.TempDir()
	return shell{t: t, dir: t.TempDir(), env: []string{"TMPDIR=" + temp, "PATH="}}, temp
}

// requireNothingLeft looks for the files and the processes of a cluster in temp.
func requireNothingLeft(t *testing.T, temp string) {
	t.Helper()
	requireTree(t, temp, tree{})
	eventually(t, "no node or task is left", func() bool {
		environments, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range environments {
			if environment, _ := os.ReadFile(path); strings.Contains(string(environment), "TMPDIR="+temp) {
				return false
			}
		}
		return true
	})
}

func chaosReport(t *testing.T, ended result) (report chaos.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(ended.stdout), &report); err != nil {
		t.Fatalf("status %d, and no verdict (%v):\n%s", ended.status, err, ended.stderr)
	}
	return report
}

// spawnUntil starts cmd, and returns the first line of one of its outputs that contains want.
func spawnUntil(t *testing.T, cmd *exec.Cmd, output *io.Writer, want string) (*running, string) {
	t.Helper()
	lines, sink, err := os.Pipe()
	check(t, err)
	defer lines.Close()
	*output = sink
	process := spawn(t, cmd)
	check(t, sink.Close())
	for scanner := bufio.NewScanner(lines); scanner.Scan(); {
		if strings.Contains(scanner.Text(), want) {
			return process, scanner.Text()
		}
	}
	t.Fatalf("it never said %q: %+v", want, process.wait())
	return nil, ""
}

func TestChaosHitsWithEachChosenFaultAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s, temp := withOwnTemp(t)
	ended := s.withEnv("MRNODE_NODE="+startCluster(t, 0).freeAddr()).run("chaos", "--nodes", "3", "--duration", "1ms", "--seed", "7", "--faults", "kill,slow-link,flip-map-output", "--json")
	ended.requireOK()
	report := chaosReport(t, ended)
	if report.Seed != 7 || len(report.Faults) != 3 || min(report.Faults["kill"], report.Faults["slow-link"], report.Faults["flip-map-output"]) == 0 ||
		report.JobsChecked == 0 || report.OperationsChecked == 0 || len(report.Recoveries) == 0 || !strings.Contains(ended.stdout, `"violations":[]`) {
		t.Errorf("the verdict is %s", ended.stdout)
	}
	requireNothingLeft(t, temp)
}

func TestChaosCleansUpOnCtrlCWhileANodeIsFrozen(t *testing.T) {
	t.Parallel()
	s, temp := withOwnTemp(t)
	cmd := s.command("chaos", "--nodes", "3", "--faults", "freeze")
	process, _ := spawnUntil(t, cmd, &cmd.Stderr, "froze")
	check(t, process.Signal(syscall.SIGINT))
	if ended := process.wait(); ended.status != 1 || ended.stdout != "" {
		t.Errorf("got %+v", ended)
	}
	requireNothingLeft(t, temp)
}

func TestDevRunsAClusterUntilCtrlC(t *testing.T) {
	t.Parallel()
	s, temp := withOwnTemp(t)
	cmd := s.command("dev", "--nodes", "2")
	process, line := spawnUntil(t, cmd, &cmd.Stdout, "export ")
	user := shell{t: t, dir: s.dir}.withEnv(strings.ReplaceAll(strings.TrimPrefix(line, "export "), "'", ""))
	if status := user.ok("status", "--json"); strings.Count(status, `"alive"`) != 2 {
		t.Errorf("the status is %s", status)
	}
	user.withStdin("b a b").ok("fs", "put", "-", "/in")
	user.ok("run", "wordcount", "--reducers", "1", "/in", "/out")
	requireEqual(t, "the counts", user.parts("/out"), "a\t1\nb\t2\n")
	check(t, process.Signal(syscall.SIGINT))
	process.wait().requireOK()
	requireNothingLeft(t, temp)
}

func TestChaosAndDevRefuseWhatTheyCannotDo(t *testing.T) {
	t.Parallel()
	s, temp := withOwnTemp(t)
	s.fails(2, "the kinds are kill, ", "chaos", "--faults", "kill,flood")
	s.fails(2, "--nodes must be from 3", "chaos", "--nodes", "2")
	s.fails(2, "above zero", "chaos", "--duration", "0s")
	s.fails(2, "a cluster of its own", "chaos", "--dir", temp)
	s.fails(2, "a cluster of its own", "dev", "--token", "x")
	s.fails(2, "at most 64", "dev", "--nodes", "1000")
	s.withEnv("TMPDIR="+temp+"/missing").fails(1, "set $TMPDIR", "chaos")
	requireNothingLeft(t, temp)
}
