package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// scripted is a contestant whose output is the given parts.
type scripted struct {
	onLocalFiles
	parts []string
}

func (s *scripted) processes() []int { return nil }

func (s *scripted) run(_ context.Context, _ workload, output string) error {
	err := os.Mkdir(output, 0o755)
	for i := 0; i < len(s.parts) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(output, fmt.Sprint("part-", i)), []byte(s.parts[i]), 0o644)
	}
	return err
}

func TestContestAcceptsOnlyOutputsThatAgree(t *testing.T) {
	for _, c := range []struct {
		parts   []string
		ordered bool
		refusal string
	}{
		{[]string{"b\n", "", "a\nb\n"}, false, ""},
		{[]string{"a\nb\n", "b\n"}, true, ""},
		{[]string{"b\n", "a\nb\n"}, true, "out of order"},
		{[]string{"a\nb\n"}, false, "the outputs differ"},
		{[]string{"a\na\nb\n"}, false, "the outputs differ"},
	} {
		dir := t.TempDir()
		_, err := contest{
			entries: []entry{{"first", &scripted{parts: []string{"a\nb\nb\n"}}}, {"second", &scripted{parts: c.parts}}},
			repeats: 1, output: filepath.Join(dir, "output"), progress: io.Discard,
		}.run(t.Context(), workload{ordered: c.ordered}, dir)
		if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%q: got %v, want %q", c.parts, err, c.refusal)
		}
	}
}

func TestDataDependsOnlyOnTheSeed(t *testing.T) {
	const sizeBytes = 10_000
	for _, data := range []dataset{zipfText, randomLines, sales} {
		var contents []string
		for _, seed := range []uint64{1, 1, 2} {
			path, err := data.file(t.TempDir(), sizeBytes, seed)
			if err != nil {
				t.Fatal(err)
			}
			content, err := os.ReadFile(path)
			if err != nil || len(content) < sizeBytes || len(content) > sizeBytes+200 {
				t.Fatalf("%s: %d bytes, %v", data.name, len(content), err)
			}
			contents = append(contents, string(content))
		}
		if contents[0] != contents[1] || contents[0] == contents[2] {
			t.Errorf("%s does not follow its seed", data.name)
		}
	}
}

func TestIdleProcessesAreNotCharged(t *testing.T) {
	child := exec.CommandContext(t.Context(), "cat")
	input, _ := child.StdinPipe() // these fail only on a command that has started
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	echo := func() error {
		fmt.Fprintln(input)
		_, err := output.Read(make([]byte, 1))
		return err
	}
	if used, err := measure(nil, echo); err != nil || used.peakBytes == 0 {
		t.Errorf("a working child: %+v, %v", used, err)
	}
	if used, err := measure([]int{child.Process.Pid}, echo); err != nil || used.peakBytes != 0 {
		t.Errorf("an idle child: %+v, %v", used, err)
	}
	input.Close()
	if err := child.Wait(); err != nil {
		t.Error(err)
	}
}
