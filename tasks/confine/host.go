// Package confine starts a process so that it and all that it starts can be
// measured, limited and ended: through a cgroup where this process may make
// one, and otherwise by watching them.
package confine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
)

// SwitchVariable set to "off" keeps a host from making cgroups.
const SwitchVariable = "MRNODE_CGROUPS"

// Tag marks all processes and cgroups of one Host.
type Tag uint32

func (t Tag) String() string { return fmt.Sprintf("%08x", uint32(t)) }

// ParseTag reverses String.
func ParseTag(text string) (tag Tag, isTag bool) {
	n, err := strconv.ParseUint(text, 16, 32)
	return Tag(n), err == nil && Tag(n).String() == text
}

// Host makes groups. Until it is armed it only watches them.
type Host struct {
	Tag    Tag
	serial atomic.Uint32
	census sharedCensus

	mu      sync.Mutex
	cgroups hierarchy
	guard   *guard
}

// NewHost does no I/O.
func NewHost() *Host { return &Host{Tag: Tag(rand.Uint32())} }

// Arm turns to cgroups if it can, and starts a guard, which ends the groups if
// this process dies. Arming again replaces a guard that has died.
func (h *Host) Arm() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !canTakeCensus || h.guard != nil && h.guard.isRunning() {
		return nil
	}
	if h.cgroups == nil && os.Getenv(SwitchVariable) != "off" {
		h.cgroups = claimHierarchy(h.Tag)
	}
	h.guard, err = startGuard(h.Tag)
	return err
}

func (h *Host) hierarchy() hierarchy {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cgroups
}

// Mechanism names how the host limits its groups.
func (h *Host) Mechanism() string {
	if cgroups := h.hierarchy(); cgroups != nil {
		return cgroups.version()
	}
	return "watching"
}

// Close leaves nothing behind. Every Group must be closed first.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guard != nil {
		h.guard.dismiss()
	}
	if h.cgroups != nil {
		h.cgroups.release(h.Tag)
	}
}

// Sweep ends the processes of a host that has died, and removes its cgroups.
func Sweep(tag Tag) {
	killAll(func() []int { return pidsWith(takeCensus(), func(p process) bool { return p.mark.isOf(tag) }) })
	if cgroups := ownHierarchy(); cgroups != nil {
		for _, left := range cgroups.find(tag) {
			killAll(left.pids)
			left.remove()
		}
		cgroups.release(tag)
	}
}
