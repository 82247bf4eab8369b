package mr

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Task is the running map or reduce. Every [Emitter] has its methods.
type Task struct {
	// err stops the task after the current input record.
	err     error
	context *worker.TaskContext
	pulse   *worker.Pulse
	file    string

	counts map[spec.Counter]*count
	// recent finds a count by the address of its name, which is mostly a constant.
	recent [32]*count

	// ends close the task's outputs.
	ends []func() error
	// observe is set under mrtest.
	observe func(folder, text string)
}

// AnyEmitter is an [Emitter] of any types.
type AnyEmitter interface{ task() *Task }

func (t *Task) task() *Task { return t }

// File returns the path of the input file that the current record is from. It
// is empty in a reduce, and in set-up and clean-up.
func (t *Task) File() string { return t.file }

// Index returns the task's number among the maps or the reduces, from 0.
func (t *Task) Index() int { return t.context.ID.Task }

// Alive says that the task does not hang. Each record does so by itself: call
// it only in work on one record that may outlast the task timeout. Any
// goroutine may call it.
func (t *Task) Alive() { t.pulse.Alive() }

// SetStatus says what the task is doing, in the list of the job's attempts.
func (t *Task) SetStatus(text string) { t.pulse.SetStatus(text) }

type count struct {
	spec.Counter
	n int64
}

// Count adds n to one of the job's counters. It is cheap enough for every
// record. Only attempts whose output is used count.
func (t *Task) Count(group, name string, n int64) {
	t.Alive()
	recent := &t.recent[(uintptr(unsafe.Pointer(unsafe.StringData(name)))+uintptr(len(name)))%uintptr(len(t.recent))]
	if c := *recent; c == nil || c.Name != name || c.Group != group {
		*recent = t.findCount(group, name)
	}
	(*recent).n += n
}

func (t *Task) findCount(group, name string) *count {
	if c := t.counts[spec.Counter{Group: group, Name: name}]; c != nil {
		return c
	}
	c := &count{Counter: spec.Counter{Group: strings.Clone(group), Name: strings.Clone(name)}}
	const maxNameBytes = 256
	if len(t.counts) >= spec.MaxCounters || len(group)+len(name) > maxNameBytes {
		t.fail(fmt.Errorf("a task may have %d counters, with names of up to %d bytes", spec.MaxCounters, maxNameBytes))
		return c
	}
	if t.counts == nil {
		t.counts = map[spec.Counter]*count{}
	}
	t.counts[c.Counter] = c
	return c
}

func (t *Task) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// end closes the task's outputs, and reports its counts.
func (t *Task) end() error {
	for i := 0; i < len(t.ends) && t.err == nil; i++ {
		t.fail(t.ends[i]())
	}
	for counter, c := range t.counts {
		t.context.Counters.Add(counter, c.n)
	}
	return t.err
}
