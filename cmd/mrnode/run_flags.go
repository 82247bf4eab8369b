package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mrnode/mrnode/tasks/spec"
)

type runFlags struct {
	help, local, detach   bool
	reducers              countFlag
	splitSize, taskMemory sizeFlag
	properties            []string
	countersFile          string
}

func (f *runFlags) addTo(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.help, "help", "h", false, "help for run")
	flags.BoolVar(&f.local, "local", false, "run on this machine's files, with no cluster")
	flags.BoolVar(&f.detach, "detach", false, "print the job's id and return")
	flags.Var(&f.reducers, "reducers", "how many part files to make (default: from the input's size and the slots)")
	flags.Var(&f.splitSize, "split-size", "input for each map (default: one block, or less to fill idle slots)")
	flags.Var(&f.taskMemory, "task-memory", "memory for each task (default: one slot's share, up to 1GiB)")
	flags.StringArrayVarP(&f.properties, "define", "D", nil, "set an engine property, as `key=value`")
	flags.StringVar(&f.countersFile, "counters-json", "", "write the job's counters to this `file` when it ends")
}

func (f *runFlags) parse(cmd *cobra.Command, args []string) (job string, request spec.Request, err error) {
	flags := cmd.Flags()
	flags.AddFlagSet(cmd.InheritedFlags())
	own, jobFlags := separateJobFlags(flags, args)
	if err := flags.Parse(own); err != nil {
		return "", request, usagef("%v", err)
	}
	words := flags.Args()
	switch {
	case f.help:
		return "", request, nil
	case len(words) < 3 && len(jobFlags) > 0:
		return "", request, usagef("too few arguments for `%s`, after giving the job %q (write a switch as --name=true)", cmd.Use, jobFlags)
	case len(words) < 3:
		return "", request, usagef("too few arguments for `%s`", cmd.Use)
	case slices.Contains(words, ""):
		return "", request, usagef("an argument is empty")
	case f.local && f.detach:
		return "", request, usagef("a --local job cannot be detached")
	case f.detach && f.countersFile != "":
		return "", request, usagef("--counters-json needs the job's end; after --detach, use `mrnode job status --json`")
	}
	request = spec.Request{
		Args: jobFlags, Inputs: words[1 : len(words)-1], Output: words[len(words)-1],
		Settings: spec.Settings{Reducers: int(f.reducers), SplitBytes: int64(f.splitSize), TaskMemoryBytes: int64(f.taskMemory)},
	}
	for _, property := range f.properties {
		key, value, _ := strings.Cut(property, "=")
		if err := request.Settings.Set(key, value); err != nil {
			return "", request, usagef("%v", err)
		}
	}
	return words[0], request, nil
}

// separateJobFlags takes out each long flag that is not in known, with its
// value: the next argument, unless it is written --name=value.
func separateJobFlags(known *pflag.FlagSet, args []string) (own, job []string) {
	for len(args) > 0 && args[0] != "--" {
		name, isLong := strings.CutPrefix(args[0], "--")
		name, _, hasValue := strings.Cut(name, "=")
		flag := known.Lookup(name)
		width := 1
		if isLong && !hasValue && (flag == nil || flag.NoOptDefVal == "") {
			width = min(2, len(args))
		}
		if isLong && flag == nil {
			job = append(job, args[:width]...)
		} else {
			own = append(own, args[:width]...)
		}
		args = args[width:]
	}
	return append(own, args...), job
}
