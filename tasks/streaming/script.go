package streaming

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// script is a command in the role of mapper, combiner or reducer.
type script struct {
	role           string
	words          []string
	input          writing
	output         reading
	reporterPrefix string
	mustSucceed    bool
}

func (s *script) mapSplit(t *task, in *split, out *outlet) error {
	return s.run(t, t.counters, out, func(stdin *feeder) error {
		for stdin.err == nil {
			if s.input.omitsKey {
				lines := in.plainLines()
				in.records += int64(bytes.Count(lines, []byte("\n")))
				stdin.addLines(lines)
			}
			key, value, ok := in.record()
			if !ok {
				return in.failure()
			}
			stdin.add(&s.input, key, value)
		}
		return nil
	})
}

func (s *script) reduce(t *task, in *sorted, out *outlet) error {
	counters := t.counters
	if !in.hasRecord {
		// Hadoop runs a reducer that has no input, but drops its output and its counters.
		counters, out = spec.Counters{}, discarding(t.Pulse)
	}
	return s.run(t, counters, out, func(stdin *feeder) error {
		for ; in.hasRecord && stdin.err == nil; in.advance() {
			stdin.add(&s.input, in.key(), in.Value())
		}
		return in.Err()
	})
}

// run starts the command and serves each of its pipes on a goroutine of its
// own, so that none waits for another. feed runs on the caller's.
func (s *script) run(t *task, counters spec.Counters, out *outlet, feed func(*feeder) error) error {
	p, err := start(s.words, t.WorkDir, t.variables(), t.Pulse)
	if err != nil {
		return fmt.Errorf("the %s cannot start: %w", s.role, err)
	}
	defer p.close()
	reports := newReporter(s.reporterPrefix, t.Pulse, os.Stderr)
	var exitErr, outputErr, reportErr error
	var serving, producing sync.WaitGroup
	producing.Go(func() {
		lines := newLineReader(p.stdout, t.Job.Settings.MaxRecordBytes)
		defer lines.close()
		if outputErr = s.output.read(lines, out); outputErr != nil {
			if errors.Is(outputErr, lines.err) {
				outputErr = fmt.Errorf("the %s's output: %w", s.role, outputErr)
			}
			p.abort()
		}
	})
	serving.Go(func() {
		if reportErr = reports.read(p.stderr); reportErr != nil {
			p.abort()
		}
	})
	serving.Go(func() {
		if exitErr = s.await(p); exitErr != nil {
			p.stdin.stop()
			p.stdout.finish()
		}
		producing.Wait()
		p.stdin.stopWaiting()
		p.stderr.finish()
	})

	// Input that a command leaves unread is still read, so that counters and errors do not depend on timing.
	inputErr := feed(p.stdin)
	if inputErr != nil {
		p.abort()
	}
	p.stdin.close()
	serving.Wait()
	reports.addTo(counters)
	return cmp.Or(inputErr, outputErr, reportErr, exitErr)
}

func (s *script) await(p *process) error {
	err := p.command.Wait()
	p.stdout.linger()
	state := p.command.ProcessState
	if err == nil || state == nil {
		return err
	}
	if !s.mustSucceed {
		return nil
	}
	cause, how := worker.DescribeExit(state)
	err = fmt.Errorf("the %s %q ended (%s)", s.role, s.words, how)
	if fault := faultOfScript(p.path, p.command.Env, state.ExitCode() == commandNotFound); fault != nil {
		err = fmt.Errorf("%w: %w", err, fault)
	}
	return cause.Wrap(err)
}
