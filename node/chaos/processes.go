package chaos

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/mrnode/mrnode/tasks/worker"
)

// process is one that a node has started. Its start time tells it from a later one with the same id.
type process struct {
	pid, parent int
	started     string
}

// lookUp finds nothing for a process that has ended, even if nobody has waited for it.
func lookUp(pid int) (_ process, runs bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// proc(5): after the name come the state, the parent and, 19th from the state, the start time.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 || fields[0] == "Z" {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	return process{pid, parent, fields[19]}, true
}

func childrenOf(parent int) (children []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, runs := lookUp(pid); runs && p.parent == parent {
				children = append(children, p)
			}
		}
	}
	return children
}

func (p process) runs() bool {
	now, runs := lookUp(p.pid)
	return runs && now.started == p.started
}

// isTask is false for the other child of a node, which guards its tasks.
func (p process) isTask() bool {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.pid))
	return bytes.Contains(environment, []byte(worker.RoleVariable+"="))
}

// kill takes its handle before it looks, so the signal cannot reach a stranger.
func (p process) kill() bool {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return false
	}
	defer func() { _ = handle.Release() }()
	return p.runs() && handle.Kill() == nil
}
