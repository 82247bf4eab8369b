package integration

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestSideFilesComeFromBothSidesAndAreStoredOnce(t *testing.T) {
	t.Parallel()
	c, job := startCluster(t, 1), newScript(t)
	sh, large := c.via(0), noise(300_000)
	writeTree(t, c.work, tree{
		"in": "run cat a#b renamed folder/sub/c remote far/sub/c\n", "a#b": "1", "b": "2", "folder/sub/c": "3", "d": "4", "large": large, "copy": large,
	})
	sh.ok("fs", "put", "in", "d", "folder", "/")
	run := job.args("--file", "a#b", "--file", "b#renamed", "--file", "folder/")
	sh.ok(append(run, "--file", "cluster:/d#remote", "--file", "cluster:/folder#far", "--file", "large", "/in", "/out")...)
	requireEqual(t, "what the task read", sh.parts("/out"), "12343\t1\n")
	sh.ok(append(run, "--local", "--file", "d#remote", "--file", "folder#far", "in", "out")...)
	requireEqual(t, "what the local task read", localParts(t, c.local("out")), "12343\t1\n")

	sh.ok("run", "sort", "--file", "copy", "/in", "/again")
	copies := 0
	check(t, filepath.WalkDir(filepath.Join(c.Nodes[0].Dir, "blocks"), func(path string, _ fs.DirEntry, _ error) error {
		if stored, _ := os.ReadFile(path); bytes.HasPrefix(stored, []byte(large[:1000])) {
			copies++
		}
		return nil
	}))
	if copies != 1 {
		t.Errorf("one content is stored %d times", copies)
	}

	sh.fails(1, "missing: no such file", "run", "sort", "--file", "missing", "/in", "/never")
	sh.fails(1, "side file /missing", "run", "sort", "--file", "cluster:/missing", "/in", "/never")
	sh.fails(2, `both named "b"`, "run", "sort", "--file", "b", "--file", "d#b", "/in", "/never")
	sh.fails(2, "plain name", "run", "sort", "--file", "b#../up", "/in", "/never")
}
