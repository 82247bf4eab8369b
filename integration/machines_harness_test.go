//go:build netns

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// namespace is a network, a host name and a set of mounts. It has no name and
// lasts only as long as the test's processes, so not even kill -9 leaves it behind.
type namespace struct {
	t   *testing.T
	pid string
}

func newNamespace(t *testing.T) namespace {
	t.Helper()
	holder := spawn(t, exec.Command("unshare", "--net", "--uts", "--mount", "sleep", "infinity"))
	n := namespace{t, fmt.Sprint(holder.Pid())}
	// Until then, entering it would mean entering the machine's own.
	eventually(t, "the namespaces exist", func() bool {
		if !holder.Running() {
			t.Fatalf("this test needs root: %s", holder.wait().stderr)
		}
		name, _ := os.ReadFile("/proc/" + n.pid + "/comm")
		return string(name) == "sleep\n"
	})
	return n
}

func (n namespace) enter(cmd *exec.Cmd) *exec.Cmd {
	nsenter, err := exec.LookPath("nsenter")
	check(n.t, err)
	cmd.Path, cmd.Args = nsenter, slices.Concat([]string{"nsenter", "--target", n.pid, "--net", "--uts", "--mount", "--wd=" + cmd.Dir}, cmd.Args)
	return cmd
}

// configure runs a shell script in the namespace.
func (n namespace) configure(format string, args ...any) {
	n.t.Helper()
	cmd := exec.Command("sh", "-ec", fmt.Sprintf(format, args...))
	cmd.Dir = "/"
	spawn(n.t, n.enter(cmd)).wait().requireOK()
}

// machine is a namespace on the test's bridge, with its own home folder.
type machine struct {
	namespace
	name, ip string
	// dir is where its node lives.
	dir  string
	user shell
	node *running
}

// newMachines links machines by a bridge that lies in a namespace of its own.
// All their commands run in the folder work.
func newMachines(t *testing.T, work string, names ...string) (machines []*machine) {
	t.Helper()
	lan := newNamespace(t)
	lan.configure("ip link add name lan type bridge; ip link set dev lan up")
	for i, name := range names {
		home := t.TempDir()
		m := &machine{namespace: newNamespace(t), name: name, dir: home + "/data/mrnode", ip: fmt.Sprint("10.70.0.", i+1)}
		m.user = shell{t: t, dir: work}.withEnv("XDG_DATA_HOME="+home+"/data", "XDG_CONFIG_HOME="+home+"/config")
		// As on Debian, a machine's own name means a loopback address to itself.
		hosts := "127.0.0.1 localhost\n127.0.1.1 " + name + "\n"
		if i > 0 {
			hosts += machines[0].ip + " " + names[0] + "\n"
		}
		writeTree(t, home, tree{"hosts": hosts})
		// As with Docker, every machine has the same address on a network of its own.
		m.configure("ip link add name docker0 type veth peer name box; ip address add 172.17.0.1/16 dev docker0; ip link set dev box up; ip link set dev docker0 up")
		lan.configure("ip link add name port%d type veth peer name eth0 netns %s; ip link set dev port%[1]d master lan up", i, m.pid)
		m.configure("echo %s >/proc/sys/kernel/hostname; mount --bind '%s/hosts' /etc/hosts; ip link set dev lo up; ip link set dev eth0 up", name, home)
		m.setAddress(m.ip)
		machines = append(machines, m)
	}
	return machines
}

func (m *machine) setAddress(ip string) {
	m.ip = ip
	m.configure("ip address flush dev eth0; ip address add %s/24 dev eth0; ip route replace default via 10.70.0.254", ip)
}

func (m *machine) run(args ...string) result {
	m.t.Helper()
	return spawn(m.t, m.enter(m.user.command(args...))).wait()
}

func (m *machine) ok(args ...string) string {
	m.t.Helper()
	return m.run(args...).requireOK()
}

// serve starts the machine's node, and returns its first words once it has said them.
func (m *machine) serve(lastWords string, args ...string) string {
	m.t.Helper()
	log, err := os.CreateTemp(m.t.TempDir(), "log")
	check(m.t, err)
	defer log.Close()
	said := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("log of %s:\n%s", m.name, said())
		}
	})
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = m.user.dir, append(os.Environ(), m.user.env...), log
	m.node = spawn(m.t, m.enter(cmd))
	eventually(m.t, m.name+" runs", func() bool {
		if !m.node.Running() {
			m.t.Fatalf("the node of %s has ended", m.name)
		}
		return strings.Contains(said(), lastWords)
	})
	return said()
}

// drop discards, without an answer, the arriving packets that an nftables rule matches.
func (m *machine) drop(match string) {
	m.configure("nft 'add table inet test; add chain inet test in { type filter hook input priority 0; }; add rule inet test in %s drop'", match)
}

func (m *machine) dropNothing() { m.configure("nft flush ruleset") }

func partition(left, right []*machine) {
	for _, a := range left {
		for _, b := range right {
			a.drop("ip saddr " + b.ip)
			b.drop("ip saddr " + a.ip)
		}
	}
}
