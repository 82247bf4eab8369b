package chaos

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// tasksIn returns the processes of this program that work below dir. Nodes work
// elsewhere, so these are tasks, whether or not their node still runs.
func tasksIn(dir string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	own, _ := os.Readlink("/proc/self/exe")
	for _, entry := range entries {
		folder, _ := os.Readlink("/proc/" + entry.Name() + "/cwd")
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.HasPrefix(folder, dir+"/") {
			if program, _ := os.Readlink("/proc/" + entry.Name() + "/exe"); program == own && strings.Contains(folder, "/scratch/") {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// killChild kills a process only if parent started it. It takes its handle before
// it looks, so the signal cannot reach another that has got the same id.
func killChild(parent, pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", parent)) && process.Kill() == nil
}
