//go:build netns

package integration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/node/client"
)

// awaitStates waits until the machine sees each node at its address, alive only if it is among the given ones.
func (m *machine) awaitStates(all, alive []*machine) {
	m.t.Helper()
	want := map[string]string{}
	for _, other := range all {
		want[other.name] = other.ip + ":7070 failed"
	}
	for _, other := range alive {
		want[other.name] = other.ip + ":7070 alive"
	}
	eventually(m.t, m.name+" knows who is alive", func() bool {
		var status client.Status
		_ = json.Unmarshal([]byte(m.run("status", "--json").stdout), &status)
		for _, node := range status.Nodes {
			if want[node.Name] != node.Addr+" "+string(node.State) {
				return false
			}
		}
		return len(status.Nodes) == len(all)
	})
}

func (m *machine) awaitHealth() {
	m.t.Helper()
	eventually(m.t, "fsck is healthy", func() bool { return m.run("fsck", "--verify").status == 0 })
}

// It needs root, iproute2, nftables and curl: go test -tags netns -run TestSeveralMachines ./integration
func TestSeveralMachines(t *testing.T) {
	work, first, second := t.TempDir(), prose(60_000), prose(500)
	writeTree(t, work, tree{"books/first": first, "books/second": second, "waits": "wait\nother\n"})
	machines := newMachines(t, work, "first-machine", "b", "c", "d", "e", "laptop")
	nodes, laptop := machines[:5], machines[5]

	// The README's commands, with a firewall in the way of one.
	greeting := nodes[0].serve("--token", "start", "--listen", "0.0.0.0:7070", "--http", "0.0.0.0")
	if !strings.Contains(greeting, "mrnode join "+nodes[0].ip+":7070 ") {
		t.Fatalf("the first node names an address that the others cannot reach:\n%s", greeting)
	}
	token := strings.TrimSpace(nodes[0].ok("token"))
	join := []string{"join", "first-machine", "--token", token}
	nodes[1].drop("udp dport 7071")
	nodes[1].run(join...).requireFailure(1, "UDP port 7071")
	nodes[1].dropNothing()
	for _, m := range nodes[1:] {
		m.serve("is running at "+m.ip, join...)
	}
	nodes[4].awaitStates(nodes, nodes)
	nodes[1].ok("fs", "put", "books", "/books")
	nodes[2].ok("run", "wordcount", "/books", "/counts", "--split-size", "256KiB", "--reducers", "4")
	requireEqual(t, "counts", sortedLines(nodes[3].ok("fs", "cat", "/counts/part-*")), naiveCount(first, second))

	// A machine that runs no node, and knows only one.
	laptop.ok("login", "first-machine", "--token", token)
	laptop.ok("fs", "put", "waits", "/waits")
	laptop.awaitHealth()

	// HTTP stays on loopback unless it is moved, and is then TLS.
	const curl, open = "curl --noproxy '*' --silent --fail --location", "/webhdfs/v1/waits?op=OPEN"
	laptop.configure("%s --cacert '%s/http-ca.pem' --user :%s 'https://first-machine:7072%s' | cmp - '%s/waits'", curl, nodes[0].dir, token, open, work)
	laptop.configure("! %s http://first-machine:7072/health", curl)
	laptop.configure("! %s http://%s:7072/health", curl, nodes[1].ip)
	nodes[1].configure("%s http://127.0.0.1:7072/health/ready", curl)

	// A job's leader is cut off, with one other node.
	s := newScript(t)
	job := strings.TrimSpace(laptop.ok(s.args("/waits", "/waited", "--detach")...))
	s.awaitWaiter("map")
	var status client.JobStatus
	check(t, json.Unmarshal([]byte(laptop.ok("job", "status", job, "--json")), &status))
	var minority, majority []*machine
	for _, m := range nodes {
		if m.name == status.Leader {
			minority = append(minority, m)
		} else {
			majority = append(majority, m)
		}
	}
	minority, majority = append(minority, majority[0]), majority[1:]
	partition(minority, majority)
	refused := spawn(t, minority[0].enter(minority[0].user.command("fs", "mkdir", "/refused")))
	s.release("map")
	majority[0].ok("job", "wait", job)
	requireEqual(t, "output", sortedLines(majority[1].ok("fs", "cat", "/waited/part-*")), "other\t1\nwait\t1\n")
	majority[1].ok("fs", "put", "books/second", "/during")
	requireEqual(t, "an older file", majority[2].ok("fs", "cat", "/books/first"), first)
	if ended := refused.wait(); ended.status == 0 {
		t.Error("two nodes of five took a write")
	}
	majority[0].awaitStates(nodes, majority)
	minority[0].awaitStates(nodes, minority)

	for _, m := range nodes {
		m.dropNothing()
	}
	for _, m := range nodes {
		m.awaitStates(nodes, nodes)
	}
	requireEqual(t, "a file from the partition", minority[0].ok("fs", "cat", "/during"), second)

	// A machine comes back with another address.
	moved := nodes[4]
	moved.node.Kill()
	moved.setAddress("10.70.0.55")
	moved.serve("is running at "+moved.ip, "start", "--resume")
	nodes[0].awaitStates(nodes, nodes)
	laptop.awaitHealth()
	moved.ok("run", "sort", "/during", "/sorted")
	requireEqual(t, "sorted", laptop.ok("fs", "cat", "/sorted/part-*"), sortedLines(second))
}
