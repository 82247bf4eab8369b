package launch

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const parentRole = "LAUNCH_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentRole) == "" {
		os.Exit(m.Run())
	}
	child := exec.Command("sh", "-c", "echo started; exec sleep 120")
	child.Stdout = os.Stdout
	if process, err := Spawn(child); err == nil {
		_ = process.Wait()
	}
}

func TestAChildDiesWithItsParent(t *testing.T) {
	output, shared, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdout = append(os.Environ(), parentRole+"=1"), shared
	parent, err := Spawn(cmd)
	if err = errors.Join(err, shared.Close(), output.SetDeadline(time.Now().Add(patience))); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	parent.Kill()
	if line != "started\n" {
		t.Fatalf("the child said %q, %v", line, err)
	}
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the child still holds the pipe: %v", err)
	}
}

func TestANodeThatCannotStartIsReportedWithItsLog(t *testing.T) {
	binary := t.TempDir() + "/mrnode"
	if err := os.WriteFile(binary, []byte("#!/bin/sh\necho out of luck; exit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := Start(t.Context(), Options{Binary: binary, Dir: t.TempDir()}, 2); err == nil || !strings.Contains(err.Error(), "out of luck") {
		t.Errorf("got %v", err)
	}
}

func TestReservedPortsAreDistinct(t *testing.T) {
	var c Cluster
	defer c.Close()
	seen := map[string]bool{}
	for range 300 { // by chance alone, some would be drawn twice
		addr, err := c.ReserveAddr()
		if err != nil || seen[addr] {
			t.Fatalf("reserved %q: %v", addr, err)
		}
		seen[addr] = true
	}
}
