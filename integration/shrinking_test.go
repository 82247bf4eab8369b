package integration

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestALeaveOutlastsInterruptions(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4, "--repair-rate", "16KiB")
	c.putMixed(0, "/three")
	c.putMixed(0, "/one", "--replication", "1")
	founder := c.Nodes[0]
	isLeaving := func() bool { return statusOf(t, c.via(1))[0].State == "leaving" }

	cancelled := spawn(t, c.via(0).command("leave"))
	eventually(t, "n0 is leaving", isLeaving)
	c.via(0).ok("leave", "--cancel")
	if ended := cancelled.wait(); ended.status != 1 || !strings.Contains(ended.stderr, "cancelled") {
		t.Errorf("leave: status %d and %q", ended.status, ended.stderr)
	}
	eventually(t, "n0 stays", func() bool { return !isLeaving() })

	interrupted := spawn(t, c.via(0).command("leave"))
	eventually(t, "n0 is leaving", isLeaving)
	interrupted.Kill()
	c.putMixed(0, "/meanwhile", "--replication", "1")
	for _, node := range c.Nodes {
		node.Kill()
	}
	for i := range c.Nodes {
		c.restart(i, "--repair-rate", "1GiB")
	}
	eventually(t, "n0 stops", func() bool { return !founder.Running() })
	c.outside().fails(1, "has left", "start", "--dir", founder.Dir)
	check(t, os.RemoveAll(founder.Dir))
	requireStates(t, c.via(1), "n1:alive n2:alive n3:alive")
	c.via(1).ok("fsck", "--verify")
	for _, path := range []string{"/one", "/three", "/meanwhile"} {
		c.requireMixed(2, path)
	}
}

func TestAClusterShrinksToOneNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.putMixed(0, "/data", "--replication", "1")
	c.Nodes[2].Kill()
	c.via(0).fails(1, "n2 is down", "leave")
	c.via(2).fails(1, "no node runs", "leave")
	c.remote(2).fails(1, "name the one node", "leave", "--node", c.Nodes[2].Addr+","+c.Nodes[1].Addr)
	c.restart(2, "--reserve", "1000TiB")
	c.Nodes[1].Kill()
	c.restart(1, "--reserve", "1000TiB")
	awaitRoom := func(nodes int) {
		eventually(t, "n0 knows who has room", func() bool {
			status := slices.DeleteFunc(statusOf(t, c.via(0)), func(node nodeJSON) bool { return node.State != "alive" })
			return len(status) == 3 && len(slices.DeleteFunc(status, func(node nodeJSON) bool { return node.Free == 0 })) == nodes
		})
	}
	awaitRoom(1)
	c.via(0).fails(1, "cannot hold the data", "leave")
	for i := 1; i < 3; i++ {
		c.Nodes[i].Kill()
		c.restart(i, "--reserve", "1MiB")
	}
	awaitRoom(3)

	for i, sh := range []shell{c.via(0), c.remote(1)} {
		ended := sh.run("leave")
		if ended.requireOK(); !strings.Contains(ended.stderr, "left to move") || !strings.Contains(ended.stderr, "has left") {
			t.Errorf("leave printed %q", ended.stderr)
		}
		eventually(t, "the node stops", func() bool { return !c.Nodes[i].Running() })
	}
	c.via(2).fails(1, "no other node could hold the data", "leave")
	requireStates(t, c.via(2), "n2:alive")
	c.via(2).ok("fsck", "--verify")
	c.requireMixed(2, "/data")
}

func TestRemoveSaysWhatWouldBeLost(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4)
	c.putMixed(0, "/three")
	c.putMixed(0, "/one", "--replication", "1")
	c.via(0).fails(1, "n3 is running", "remove", "n3")
	c.via(0).fails(1, `no node named "n9"`, "remove", "n9")
	gone := c.Nodes[3]
	gone.Kill()

	refused := c.via(0).run("remove", "n3")
	refused.requireFailure(1, "would be lost")
	if !strings.Contains(refused.stdout, "/one/large: ") || strings.Contains(refused.stdout, "/three") {
		t.Errorf("remove names these files:\n%s", refused.stdout)
	}
	c.via(0).ok("remove", "n3", "--force")
	requireStates(t, c.via(0), "n0:alive n1:alive n2:alive")
	awaitHealth(t, c.via(1), "/three")
	if health := fsck(t, c.via(1)); health.Missing == 0 {
		t.Errorf("fsck says %+v", health)
	}

	returned := c.outside().run("start", "--dir", gone.Dir, "--listen", c.freeAddr())
	if returned.status != 1 || !strings.Contains(returned.stderr, "was removed") {
		t.Errorf("a removed node ends with status %d and %q", returned.status, returned.stderr)
	}
	if slices.ContainsFunc(statusOf(t, c.via(0)), func(node nodeJSON) bool { return node.Name == "n3" }) {
		t.Error("the removed node is listed again")
	}
	startByHand(t, c.outside(), gone.Dir, "join", c.Nodes[0].Addr, "--readmit")
	awaitHealth(t, c.via(1), "--verify")
	c.requireMixed(0, "/one")
}

func TestRemoveCountsDamagedCopiesAsLost(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.via(0).withStdin(noise(1<<20)).ok("fs", "put", "-", "/file")
	c.awaitCopies(1, 3)
	awaitHealth(t, c.via(0))
	c.Nodes[2].Kill()
	corruptReplicas(t, c.Nodes[0].Dir)
	corruptReplicas(t, c.Nodes[1].Dir)
	c.via(0).fails(1, "1 file would be lost", "remove", "n2", "--verify")
	c.via(0).fails(1, "1 file would be lost", "remove", "n2")
}

func TestANodeDoesNotLeaveWithoutOneOfItsFolders(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--repair-rate", "16KiB")
	a, b := c.local("a"), c.local("b")
	c.add("--data", a+","+b, "--repair-rate", "1GiB")
	c.putMixed(0, "/one", "--replication", "1")
	log, err := os.Create(c.local("leave.log"))
	check(t, err)
	defer log.Close()
	awaitLine := func(want string) {
		t.Helper()
		eventually(t, "leave says "+want, func() bool {
			lines, _ := os.ReadFile(log.Name())
			return strings.Contains(string(lines), want)
		})
	}
	command := c.via(1).command("leave")
	command.Stderr = log
	leave := spawn(t, command)
	awaitLine("is leaving")

	mount, refusal := unmount(t, b), b+" has failed or is not mounted"
	c.Nodes[0].Kill()
	c.restart(0, "--repair-rate", "1GiB")
	awaitLine(refusal)
	leave.Kill()
	c.via(1).ok("leave", "--cancel")
	c.via(1).fails(1, refusal, "leave")
	c.Nodes[1].Kill()
	c.restart(1)
	c.via(1).fails(1, refusal, "leave")

	c.Nodes[1].Kill()
	mount()
	c.restart(1)
	c.via(1).ok("leave")
	c.requireMixed(0, "/one")
}
