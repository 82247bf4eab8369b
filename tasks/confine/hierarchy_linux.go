package confine

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

func ownHierarchy() hierarchy {
	own := map[string]string{}
	for line := range strings.Lines(string(readTable("/proc/self/cgroup"))) {
		// A path with .. is outside this process's view.
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) == 3 && !strings.HasPrefix(parts[2], "/..") {
			for controller := range strings.SplitSeq(parts[1], ",") {
				own[controller] = filepath.Join(cgroupRoot, controller, parts[2])
			}
		}
	}
	switch {
	case own["memory"] != "" && own["pids"] != "":
		return &separate{memory: own["memory"], threads: own["pids"], cpu: own["cpu"]}
	case own[""] != "":
		return unified(hostLeaf.ReplaceAllString(own[""], ""))
	}
	return nil
}

func claimHierarchy(tag Tag) hierarchy {
	if own := ownHierarchy(); own != nil && own.claim(tag) {
		return own
	}
	return nil
}

// cgroupsOf finds a host's cgroups, also those that it had made only in part.
func cgroupsOf(h hierarchy, tag Tag, dirs ...string) (found []*cgroup) {
	seen := map[string]bool{cgroupPrefix(tag) + leafName: true}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, cgroupPrefix(tag)) && !seen[name] {
				seen[name], found = true, append(found, h.named(name))
			}
		}
	}
	return found
}

// separate is version 1, with a tree for each controller.
type separate struct{ memory, threads, cpu string }

var version1 = dialect{
	memoryLimit: "memory.limit_in_bytes", memoryEvents: "memory.oom_control", privateBytes: "rss", fileBytes: "cache",
	cpuWeight: "cpu.shares", shareWeight: 512, maxWeight: 1 << 18,
}

func (*separate) version() string { return "cgroups v1" }

func (s *separate) claim(Tag) bool {
	isOurs := func(dir string) bool {
		return dir != "" && unix.Access(dir, unix.W_OK) == nil && unix.Access(dir+"/tasks", unix.W_OK) == nil
	}
	if !isOurs(s.cpu) {
		s.cpu = ""
	}
	return isOurs(s.memory) && isOurs(s.threads)
}

func (*separate) release(Tag) {}

func (s *separate) named(name string) *cgroup {
	c := &cgroup{dialect: &version1, memory: s.memory + "/" + name, threads: s.threads + "/" + name}
	if s.cpu != "" {
		c.cpu = s.cpu + "/" + name
	}
	return c
}

func (s *separate) find(tag Tag) []*cgroup { return cgroupsOf(s, tag, s.memory, s.threads, s.cpu) }

// startIn lends one thread to the cgroup while it forks. The kernel moves the
// calling thread without the wait that moving any other takes.
func (s *separate) startIn(c *cgroup, start func(*syscall.SysProcAttr) error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// All of a process's memory is charged to the cgroup of its first thread.
			done <- s.startIn(c, start)
			runtime.UnlockOSThread()
			return
		}
		var err error
		for _, dir := range c.dirs() {
			err = errors.Join(err, writeFile(dir+"/tasks", "0"))
		}
		if err == nil {
			err = start(processAttributes())
		}
		var stranded error
		for _, dir := range c.dirs() {
			stranded = errors.Join(stranded, writeFile(filepath.Dir(dir)+"/tasks", "0"))
		}
		// A thread that stays locked ends with its goroutine.
		if stranded == nil {
			runtime.UnlockOSThread()
		}
		done <- errors.Join(err, stranded)
	}()
	return <-done
}

// unified is version 2: the folder of this process's cgroup.
type unified string

var version2 = dialect{
	memoryLimit: "memory.max", memoryEvents: "memory.events", privateBytes: "anon", fileBytes: "file",
	cpuWeight: "cpu.weight", shareWeight: 50, maxWeight: 10_000,
}

// A cgroup with processes cannot limit cgroups below it. So a host that has its
// own to itself steps down into a leaf; one that shares it leaves it alone.
const leafName = "node"

var hostLeaf = regexp.MustCompile(`/mrnode-[0-9a-f]{8}-` + leafName + `$`)

func (unified) version() string { return "cgroups v2" }

func (u unified) path(name string) string { return string(u) + "/" + name }

func (u unified) offers(file string) bool {
	controllers := strings.Fields(string(readTable(u.path(file))))
	return slices.Contains(controllers, "memory") && slices.Contains(controllers, "pids")
}

func (u unified) claim(tag Tag) bool {
	switch {
	case !u.offers("cgroup.controllers") || unix.Access(string(u), unix.W_OK) != nil:
		return false
	case u.offers("cgroup.subtree_control"):
		return true
	case !slices.Equal(pidsIn(string(u)), []int{os.Getpid()}):
		return false
	}
	leaf := u.path(cgroupPrefix(tag) + leafName)
	if os.Mkdir(leaf, 0o755) != nil || writeFile(leaf+"/cgroup.procs", "0") != nil || writeFile(u.path("cgroup.subtree_control"), "+memory +pids") != nil {
		u.release(tag)
		return false
	}
	_ = writeFile(u.path("cgroup.subtree_control"), "+cpu")
	return true
}

func (u unified) release(tag Tag) {
	leaf := u.path(cgroupPrefix(tag) + leafName)
	if !slices.Contains(pidsIn(leaf), os.Getpid()) {
		_ = syscall.Rmdir(leaf)
		return
	}
	_ = writeFile(u.path("cgroup.subtree_control"), "-memory -pids -cpu")
	_ = writeFile(u.path("cgroup.procs"), "0")
	removeCgroup(leaf)
}

func (u unified) named(name string) *cgroup {
	dir := u.path(name)
	return &cgroup{dialect: &version2, memory: dir, threads: dir, cpu: dir}
}

func (u unified) find(tag Tag) []*cgroup { return cgroupsOf(u, tag, string(u)) }

func (unified) startIn(c *cgroup, start func(*syscall.SysProcAttr) error) error {
	descriptor, err := unix.Open(c.memory, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(descriptor)
	attributes := processAttributes()
	attributes.UseCgroupFD, attributes.CgroupFD = true, descriptor
	return start(attributes)
}
