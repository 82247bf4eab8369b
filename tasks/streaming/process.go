package streaming

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mrnode/mrnode/tasks/worker"
)

// commandNotFound is the exit status of env, and of a shell, that lacks a program.
const commandNotFound = 127

// process is a running command and our ends of its pipes.
type process struct {
	command        *exec.Cmd
	path           string
	stdin          *feeder
	stdout, stderr *drain
}

func start(words []string, dir string, variables []string, pulse *worker.Pulse) (*process, error) {
	path, err := findProgram(words[0], dir, variables)
	if err != nil {
		return nil, err
	}
	var readers, writers [3]*os.File
	for i := range readers {
		if err == nil {
			readers[i], writers[i], err = os.Pipe()
		}
	}
	defer closeAll(readers[0], writers[1], writers[2])
	if err != nil {
		closeAll(writers[0], readers[1], readers[2])
		return nil, err
	}
	enlarge(writers[0])
	enlarge(readers[1])
	p := &process{path: path, stdin: newFeeder(writers[0], pulse), stdout: &drain{pipe: readers[1], pulse: pulse}, stderr: &drain{pipe: readers[2], pulse: pulse}}
	launch := func(args ...string) error {
		p.command = &exec.Cmd{Path: args[0], Args: append(args, words[1:]...), Dir: dir, Env: variables, Stdin: readers[0], Stdout: writers[1], Stderr: writers[2]}
		return p.command.Start()
	}
	// As in Java, a script without a #! line is the shell's. Its words stay words.
	if err = launch(path); errors.Is(err, syscall.ENOEXEC) && !bytes.ContainsRune(firstLine(path), 0) {
		err = launch("/bin/sh", path)
	}
	if err != nil {
		p.stdin.close()
		p.close()
		if fault := faultOfScript(path, variables, errors.Is(err, fs.ErrNotExist)); fault != nil {
			return nil, fault
		}
		return nil, err
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// abort ends the command, and every wait for its pipes.
func (p *process) abort() {
	_ = p.command.Process.Kill()
	p.stdin.stop()
	p.stdout.finish()
}

func (p *process) close() { closeAll(p.stdout.pipe, p.stderr.pipe) }

// findProgram looks in the working folder, and then on the PATH.
func findProgram(name, dir string, variables []string) (string, error) {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(dir, name)
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		if info.Mode()&0o100 == 0 && !filepath.IsAbs(name) {
			err = os.Chmod(path, info.Mode()|0o111)
		}
		return path, err
	}
	if target, isDangling := danglingLink(path); isDangling {
		return "", fmt.Errorf("%s is a link to %s, which this machine lacks; install that on every node, or pack a copy of it", name, target)
	}
	if !strings.Contains(name, "/") {
		// Hadoop looks only on the node's PATH, so that comes first.
		if path, found := lookPath(name, dir, os.Getenv("PATH")+":"+pathOf(variables)); found {
			return path, nil
		}
	}
	return "", fmt.Errorf("%q is neither in the task's working folder nor on this machine's PATH; ship it with -files, or install it on every node", name)
}

func danglingLink(path string) (target string, isDangling bool) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	for range 40 {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path, target = filepath.Join(filepath.Dir(path), next), next; filepath.IsAbs(next) {
			path = next
		}
	}
	return target, target != ""
}

func pathOf(variables []string) string {
	for _, variable := range slices.Backward(variables) {
		if list, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			return list
		}
	}
	return ""
}

func lookPath(name, dir, list string) (path string, found bool) {
	for _, folder := range filepath.SplitList(list) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, true
		}
	}
	return "", false
}

func firstLine(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return line
}

// faultOfScript explains a failure by the program's #! line, or returns nil.
// isMissing says that the system found something to be missing.
func faultOfScript(path string, variables []string, isMissing bool) error {
	name, line := filepath.Base(path), string(firstLine(path))
	if strings.HasPrefix(line, byteOrderMark+"#!") {
		return fmt.Errorf("%s has a byte order mark before its #! line; save it as UTF-8 without one", name)
	}
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	switch {
	case !isScript || len(words) == 0:
		return nil
	case strings.HasSuffix(line, "\r"):
		return fmt.Errorf("%s was saved with CRLF line endings, so its #! line ends with a carriage return; convert it to LF, as dos2unix does", name)
	case !isMissing:
		return nil
	}
	interpreter := words[0]
	_, err := os.Stat(interpreter)
	found := err == nil
	if found && filepath.Base(interpreter) == "env" {
		if i := slices.IndexFunc(words[1:], func(word string) bool { return word[0] != '-' && !strings.Contains(word, "=") }); i >= 0 {
			interpreter = words[1+i]
			_, found = lookPath(interpreter, ".", pathOf(variables))
		}
	}
	if found {
		return nil
	}
	return fmt.Errorf("the interpreter %s, which the #! line of %s names, is not on this machine; install it on every node, or change that line", interpreter, name)
}
