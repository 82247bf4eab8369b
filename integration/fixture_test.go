package integration

import (
	"archive/zip"
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var writeFixtureFlag = flag.String("write-fixture", "", "add a directory written by this version to "+fixtureFolder+", under this name")

const fixtureFolder = "testdata/stored"

// fixtureText is long enough for a block in a file, and compresses well.
var fixtureText = strings.Repeat("one two two\n", 20_000)

// fillFixture stores one of everything. The node is left as a crash would leave
// it, after a recovery, with records both in tables and in its write-ahead log.
func fillFixture(t *testing.T, c *cluster) {
	sh := c.via(0)
	writeTree(t, c.work, tree{"in/large": fixtureText, "in/empty": "", "in/void/": "", "in/a folder/ünï*": "small", "tail": "appended"})
	sh.ok("fs", "put", "in", "/data", "--block-size", "100KiB")
	sh.ok("queue", "set", "night", "--weight", "3", "--max-running", "2")
	sh.ok("run", "wordcount", "--queue", "night", "--id", "nightly", "/data/large", "/counts")
	eventually(t, "the job is released", func() bool { return len(sh.listJobs("--last", "0")) == 0 })
	c.Nodes[1].Kill()
	sh.ok("recover", "--yes")
	sh.withStdin("written, ").ok("fs", "put", "-", "/moved", "--replication", "2")
	sh.ok("fs", "appendToFile", "tail", "/moved")
	sh.ok("fs", "mv", "/moved", "/data/log")
	sh.ok("fs", "chown", "ada:staff", "/data/log")
	sh.ok("fs", "chmod", "600", "/data/log")
	sh.ok("token", "create", "--user", "ada", "--group", "staff", "--read-only", "--expires", "876000h")
	// Not through rm, which would name the folder for whoever runs this.
	sh.withStdin("removed").ok("fs", "put", "-", "/.Trash/ada/2999-01-01T00/old")
	sh.withStdin("released").ok("fs", "put", "-", "/released")
	sh.ok("fs", "rm", "-skipTrash", "/released")
	c.Nodes[0].Kill()
}

// readFixture must pass for every fixture, so what is new goes under a condition.
func readFixture(t *testing.T, sh shell) {
	requireEqual(t, "the root", sh.ok("fs", "ls", "-C", "/"), "/counts\n/data\n")
	sh.ok("fs", "get", "/data", "out")
	requireTree(t, filepath.Join(sh.dir, "out"), tree{
		"large": fixtureText, "empty": "", "void/": "", "a folder/ünï*": "small", "log": "written, appended",
	})
	requireEqual(t, "attributes", sh.ok("fs", "stat", "%u %g %a %r", "/data/log"), "ada staff 600 2\n")
	requireEqual(t, "the trash", sh.ok("fs", "cat", "/.Trash/ada/*/old"), "removed")
	requireEqual(t, "a job's output", sh.ok("fs", "cat", "/counts/part-*"), "one\t20000\ntwo\t40000\n")
	requireEqual(t, "queues", squeezed(sh.ok("queue", "list")), "default 1 - 0 0 night 3 2 0 0")
	if tokens := squeezed(sh.ok("token", "list")); !strings.Contains(tokens, " ada staff read ") {
		t.Errorf("tokens: %s", tokens)
	}
	sh.ok("fsck", "--verify")
}

func writeFixture(t *testing.T, name string) {
	c := startCluster(t, 2, "--zone", "fixture")
	fillFixture(t, c)
	dir := c.Nodes[0].Dir
	for _, transient := range []string{"ballast", "node.sock", "scratch"} {
		check(t, os.RemoveAll(filepath.Join(dir, transient)))
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	check(t, archive.AddFS(os.DirFS(dir)))
	check(t, archive.Close())
	file, err := os.OpenFile(filepath.Join(fixtureFolder, name+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	check(t, err)
	_, err = packed.WriteTo(file)
	check(t, err)
	check(t, file.Close())
}

var loopbackAddr = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func TestStoredFixtures(t *testing.T) {
	t.Parallel()
	if *writeFixtureFlag != "" {
		writeFixture(t, *writeFixtureFlag)
	}
	fixtures, err := os.ReadDir(fixtureFolder)
	if check(t, err); len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) {
			c := startCluster(t, 0)
			archive, err := zip.OpenReader(filepath.Join(fixtureFolder, fixture.Name()))
			check(t, err)
			defer archive.Close()
			check(t, os.CopyFS(c.local("node"), archive))
			// The ports that it remembers may be anyone's by now.
			record, err := os.ReadFile(c.local("node/node.json"))
			check(t, err)
			writeTree(t, c.work, tree{"node/node.json": loopbackAddr.ReplaceAllString(string(record), c.freeAddr())})

			startByHand(t, c.outside(), "node", "start", "--resume")
			sh := c.outside().withEnv("MRNODE_DIR=node")
			readFixture(t, sh)
			sh.ok("job", "list") // decodes the stored job, unless it has expired
			sh.ok("run", "wordcount", "/data/large", "/again")
			sh.ok("fs", "rm", "-r", "-skipTrash", "/data", "/counts")
			eventually(t, "the old blocks are freed", func() bool { return len(replicaFiles(t, c.local("node"))) == 0 })
		})
	}
}
