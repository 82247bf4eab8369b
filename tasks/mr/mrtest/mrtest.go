// Package mrtest runs a job in a unit test:
//
//	func TestCounts(t *testing.T) {
//		mrtest.Run(t, job, mrtest.Lines("to be or", "not to be")).
//			Want("be\t2", "not\t1", "or\t1", "to\t2")
//	}
//
// The job's records take the same path as on a cluster: they are encoded,
// sorted, spilled and merged. It all happens in the test's process, so a panic or
// a breakpoint shows the job's own line.
//
// The job runs several times: on its input whole, backwards and in many splits,
// with one reducer and with several, and with its combiner applied never, once
// and many times. The test fails if the records differ between two runs, with
// the likely cause. Fractions may differ by rounding.
package mrtest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mrnode/mrnode/tasks/mr"
)

// Run runs a job, or the pipeline that ends in it, and stops the test if it
// fails. It needs at least one input, such as [Lines].
func Run[K, V any](t testing.TB, job mr.Job[K, V], options ...Option) *Result {
	t.Helper()
	result, err := Try(t, job, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// oneAtATime is held by a running job, since jobs keep flags and state in variables.
var oneAtATime sync.Mutex

// Try is [Run] for a job that should fail. The error wraps the job's own.
func Try[K, V any](t testing.TB, job mr.Job[K, V], options ...Option) (*Result, error) {
	t.Helper()
	var given setting
	for _, option := range options {
		if err := option.apply(&given); err != nil {
			return nil, err
		}
	}
	if len(given.inputs) == 0 {
		return nil, errors.New("the job needs an input: mrtest.Lines, Text, Files or Path")
	}
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	if len(given.sideFiles) > 0 {
		back, err := enterFolderWith(t, given.sideFiles)
		if err != nil {
			return nil, err
		}
		defer t.Chdir(back)
	}

	r := newRunner(given, job.Program, t.TempDir())
	defer restoreFlags(r.probe.Flags)()
	if err := r.configure(); err != nil {
		return nil, err
	}
	result, err := r.tryAll()
	if err == nil {
		result.t = t
	}
	return result, err
}

func enterFolderWith(t testing.TB, files map[string]string) (back string, err error) {
	dir := t.TempDir()
	for name, content := range files {
		if !filepath.IsLocal(name) {
			return "", fmt.Errorf("the side file %q needs a name inside the current folder", name)
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return "", err
		}
	}
	if back, err = os.Getwd(); err == nil {
		t.Chdir(dir)
	}
	return back, err
}

// restoreFlags keeps one test's flags from the next. Only a flag that can show
// its value can get it back.
func restoreFlags(sets []*flag.FlagSet) (restore func()) {
	before := map[*flag.Flag]string{}
	for _, set := range sets {
		set.VisitAll(func(f *flag.Flag) {
			if _, hasValue := f.Value.(flag.Getter); hasValue {
				before[f] = f.Value.String()
			}
		})
	}
	return func() {
		for f, text := range before {
			if f.Value.String() != text {
				_ = f.Value.Set(text)
			}
		}
	}
}
