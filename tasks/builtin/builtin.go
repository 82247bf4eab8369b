// Package builtin holds the jobs that come with mrnode. They use only the
// public API, so a user's own job gets the same speed.
package builtin

import (
	"maps"
	"slices"

	"github.com/mrnode/mrnode/tasks/mr"
)

var mains = map[string]func(){
	"grep":      func() { mr.Main(grep()) },
	"sort":      func() { mr.Main(sortLines()) },
	"sum":       func() { mr.Main(sum()) },
	"wordcount": func() { mr.Main(wordCount()) },
}

// Names lists the built-ins.
func Names() []string { return slices.Sorted(maps.Keys(mains)) }

// Main returns a built-in's main function, or nil if none has that name.
func Main(name string) func() { return mains[name] }
