package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

const (
	maxLineBytes  = 4 << 10
	maxCrashBytes = 64 << 10
)

// taskLog takes what a child prints. It passes lines on, but keeps Go's crash
// report back, to be told in one line.
type taskLog struct {
	forward  io.Writer
	partial  []byte
	lastLine string
	crash    []byte
}

func (l *taskLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if l.partial = append(l.partial, piece...); bytes.HasSuffix(piece, []byte("\n")) || len(l.partial) > maxLineBytes {
			l.takeLine()
		}
	}
	return len(p), nil
}

func (l *taskLog) takeLine() {
	line := l.partial
	l.partial = line[:0]
	if len(l.crash) == 0 && (bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))) ||
		len(l.crash) > 0 && len(l.crash) < maxCrashBytes {
		l.crash = append(l.crash, line...)
		return
	}
	if text := bytes.TrimSpace(line); len(text) > 0 {
		l.lastLine = string(text[:min(len(text), maxLineBytes)])
	}
	if l.forward != nil {
		_, _ = l.forward.Write(line)
	}
}

// explainExit says why a child is gone. Its output must have ended.
func (l *taskLog) explainExit(exit error, hadTask bool) error {
	l.takeLine()
	if len(l.crash) > 0 && exit != nil {
		return errors.New(summarizeCrash(string(l.crash)))
	}
	if exit == nil {
		exit = errors.New("exit status 0")
	}
	when := "in the middle of a task"
	if !hadTask {
		when = "without calling mr.Main"
	}
	err := fmt.Errorf("the job's program ended %s (%w)", when, exit)
	if l.lastLine != "" {
		err = fmt.Errorf("%w; it last printed %q", err, l.lastLine)
	}
	return err
}

// A frame of a Go stack trace is a function, and its file and line below it.
var stackFrame = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(.+:\d+)`)

// summarizeCrash returns a crash's message and the first line of the user's own code in it.
func summarizeCrash(report string) string {
	message, _, _ := strings.Cut(report, "\n")
	for _, frame := range stackFrame.FindAllStringSubmatch(report, -1) {
		function, place := frame[1], frame[2]
		host, _, hasSlash := strings.Cut(function, "/")
		isModule := hasSlash && strings.Contains(host, ".")
		if strings.HasPrefix(function, "main.") || isModule && !strings.HasPrefix(function, "github.com/mrnode/mrnode/") {
			return message + ", at " + place
		}
	}
	return message
}
