package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
)

const (
	scaleFiles = 1_000_000
	// A tenth of them are in bigFolder, and the rest in folders of this many.
	filesPerFolder = 1000
	bigFolder      = "big"
)

// manyFiles returns a folder of count small files, making it unless it was kept
// from an earlier run.
func manyFiles(ctx context.Context, dir string, count int) (string, error) {
	root := filepath.Join(dir, fmt.Sprintf("files-%d-v%d", count, dataVersion))
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	for i, made := 0, ""; i < count; i++ {
		folder := filepath.Join(root+".partial", bigFolder)
		if i > 0 && i >= count/10 {
			folder = filepath.Join(root+".partial", strconv.Itoa(i/filesPerFolder))
		}
		err := ctx.Err()
		if err == nil && folder != made {
			made, err = folder, os.MkdirAll(folder, 0o755)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, fmt.Sprintf("file-%07d", i)), fmt.Appendf(nil, "%099d\n", i), 0o644)
		}
		if err != nil {
			return "", err
		}
	}
	return root, os.Rename(root+".partial", root)
}

// holdManyFiles runs each step once. Its memory is the node's own peak so far.
func holdManyFiles(ctx context.Context, a *arena, m *onCluster, table io.Writer) error {
	count := max(1, int(scaleFiles*a.scale))
	inBigFolder := max(1, count/10)
	input, err := manyFiles(ctx, a.path("data"), count)
	if err != nil {
		return err
	}
	syscall.Sync()
	node := m.cluster.Nodes[0]
	expect := func(want string, args ...string) func() error {
		return func() error {
			got, err := m.output(ctx, args...)
			if err == nil && !strings.Contains(got, want) {
				err = fmt.Errorf("mrnode %s: no %q in %.200q", strings.Join(args, " "), want, got)
			}
			return err
		}
	}
	for _, step := range []struct {
		work string
		run  func() error
	}{
		{"put " + humanize.Comma(int64(count)) + " files", expect("", "fs", "put", input, storedInput)},
		{"ls " + humanize.Comma(int64(inBigFolder)) + " of them", expect(fmt.Sprintf("Found %d items\n", inBigFolder), "fs", "ls", storedInput+"/"+bigFolder)},
		{"count them all", expect(fmt.Sprintf(" %d ", count), "fs", "count", storedInput)},
		{"sync, none changed", expect("put 0 files", "fs", "sync", input, storedInput)},
		{"fsck", expect(fmt.Sprintf(`"blocks":%d,`, count), "fsck", "--json")},
		{"kill -9, start, cat", func() error {
			node.Kill()
			if err := node.Restart(ctx); err != nil {
				return err
			}
			return expect("0\n", "fs", "cat", storedInput+"/"+bigFolder+"/file-0000000")()
		}},
	} {
		used, err := measure(nil, step.run)
		if err == nil {
			used.peakBytes, err = peakResidentBytes(node.Pid())
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%s: %.3f s\n", step.work, used.elapsed.Seconds())
		printRow(table, step.work, "mrnode", used, "")
	}
	return nil
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func peakResidentBytes(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	match := peakLine.FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("process %d has ended", pid)
	}
	kibibytes, err := strconv.ParseInt(string(match[1]), 10, 64)
	return kibibytes << 10, err
}
