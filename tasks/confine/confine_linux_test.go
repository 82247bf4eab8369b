package confine

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// shellGroup is a shell script that runs as a group.
type shellGroup struct {
	*Group
	t      *testing.T
	gone   chan struct{}
	output *bufio.Scanner
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func underEachMechanism(t *testing.T, test func(t *testing.T, host *Host)) {
	for name, setting := range map[string]string{"cgroups": "", "watching": "off"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(SwitchVariable, setting)
			host := NewHost()
			check(t, host.Arm())
			t.Cleanup(host.Close)
			if !strings.HasPrefix(host.Mechanism(), name) {
				t.Skip("this process may not make cgroups")
			}
			t.Log(host.Mechanism())
			test(t, host)
		})
	}
}

var roomy = Limits{MemoryBytes: 48 << 20, Threads: 20, Shares: 1}

// startShell holds the script back until Start has returned, as a node holds back a task.
func startShell(t *testing.T, host *Host, script string) *shellGroup {
	output, printed, err := os.Pipe()
	check(t, err)
	defer printed.Close()
	input, gate, err := os.Pipe()
	check(t, err)
	defer input.Close()
	defer gate.Close()
	group, err := host.Start("/bin/sh", []string{"sh", "-c", "read gate; " + script}, os.ProcAttr{Dir: t.TempDir(), Files: []*os.File{input, printed, nil}}, roomy)
	check(t, err)
	if (group.cgroup == nil) != (host.hierarchy() == nil) {
		t.Error("the group is not under its host's mechanism")
	}
	g := &shellGroup{group, t, make(chan struct{}), bufio.NewScanner(output)}
	go func() {
		group.Wait()
		close(g.gone)
	}()
	t.Cleanup(func() {
		g.Kill(g.gone)
		g.Close()
		_ = output.Close()
		if g.cgroup != nil {
			if _, err := os.Stat(g.cgroup.memory); err == nil {
				t.Errorf("%s is left", g.cgroup.memory)
			}
		}
	})
	return g
}

func (g *shellGroup) nextNumber() (n int) {
	g.t.Helper()
	g.output.Scan()
	_, err := fmt.Sscan(g.output.Text(), &n)
	check(g.t, err)
	return n
}

func (g *shellGroup) awaitBreach(want Breach) {
	g.t.Helper()
	for deadline := time.Now().Add(time.Minute); g.Check() != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.t.Fatalf("breach %d was never found", want)
		}
	}
}

// requireNoBreach checks until the processes are old enough to be counted in full.
func (g *shellGroup) requireNoBreach() {
	g.t.Helper()
	for range 3 {
		g.host.census.taken = time.Time{}
		if breach := g.Check(); breach != NoBreach {
			g.t.Fatalf("breach %d", breach)
		}
	}
}

// stray has no parent, session, process group or variable of its group's. It prints its id.
const stray = `(env -i setsid /bin/sh -c 'echo $$; exec sleep 100' &); `

func TestNoProcessEscapesAKillOrASweep(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, host *Host) {
		killed, swept := startShell(t, host, stray+"exec sleep 100"), startShell(t, host, stray+"sleep 100")
		first, second := killed.nextNumber(), swept.nextNumber()
		if !killed.HasStrays() {
			t.Error("the stray was not found")
		}
		killed.Kill(killed.gone)
		Sweep(host.Tag + 1)
		if usageOf(first).threads > 0 || usageOf(second).threads == 0 {
			t.Errorf("the killed group's stray has %+v, and the other's %+v", usageOf(first), usageOf(second))
		}
		Sweep(host.Tag)
		if usageOf(second).threads > 0 || host.cgroups != nil && len(host.cgroups.find(host.Tag)) > 0 {
			t.Error("the sweep left a process or a cgroup")
		}
	})
}

// An idle container may die long before it is closed.
func TestAGroupEndsWithItsLeaderAndSparesTheNextOwnerOfItsID(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, host *Host) {
		dead, other := startShell(t, host, stray+"exec sleep 100"), startShell(t, host, "exec sleep 100")
		left := dead.nextNumber()
		check(t, dead.Leader.Kill())
		if <-dead.gone; usageOf(left).threads > 0 {
			t.Error("a process outlived its leader")
		}
		dead.pid = other.pid
		if dead.Kill(dead.gone); usageOf(other.pid).threads == 0 {
			t.Error("another group was killed")
		}
	})
}

func TestAGroupIsBehindItsHost(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, host *Host) {
		const niceField = `cut -d " " -f 19 `
		g := startShell(t, host, niceField+"/proc/$PPID/stat; "+niceField+"/proc/self/stat; cat /proc/self/oom_score_adj")
		if own, nice, score := g.nextNumber(), g.nextNumber(), g.nextNumber(); nice != min(19, own+niceness) || score != 1000 {
			t.Errorf("niceness %d beside %d, and a score of %d", nice, own, score)
		}
	})
}

// holding keeps that many MiB of memory until it is killed.
func holding(mebibytes int) string {
	return fmt.Sprintf("dd if=/dev/zero bs=%dM count=1 | (head -c 1 >/dev/null; echo 1; exec sleep 100)", mebibytes)
}

func TestMemoryIsSummedOverProcesses(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, host *Host) {
		within := startShell(t, host, holding(30))
		within.nextNumber()
		within.requireNoBreach()
		startShell(t, host, holding(30)+" & "+holding(30)).awaitBreach(MemoryBreach)
	})
}

func TestCachedAndSharedPagesAreNoBreach(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, host *Host) {
		const forks = `kept=$(head -c 6000000 /dev/zero | tr '\0' x); for i in 1 2 3 4 5 6 7 8; do (sleep 100; :) & done; `
		g := startShell(t, host, "dd if=/dev/zero of=file bs=1M count=100; "+forks+"echo 1; wait")
		g.nextNumber()
		g.requireNoBreach()
	})
}

func TestRunawayProcessesAreFound(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, host *Host) {
		startShell(t, host, "for i in $(seq 30); do setsid sleep 100 & done; wait").awaitBreach(ThreadsBreach)
	})
}

func TestTheKernelStopsAGroupThatNobodyChecks(t *testing.T) {
	host := NewHost()
	check(t, host.Arm())
	t.Cleanup(host.Close)
	if host.hierarchy() == nil {
		t.Skip("this process may not make cgroups")
	}
	g := startShell(t, host, "dd if=/dev/zero of=/dev/null bs=600M count=1; echo $?")
	if status := g.nextNumber(); status != 137 || g.Enforced() != MemoryBreach {
		t.Errorf("status %d and breach %d", status, g.Enforced())
	}
}
