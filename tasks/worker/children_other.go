//go:build !linux

package worker

// hasLivingChild cannot tell here, so such a child ends with its job, not its task.
func hasLivingChild() bool { return false }
