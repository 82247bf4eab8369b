package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/tasks"
	"github.com/mrnode/mrnode/tasks/builtin"
	"github.com/mrnode/mrnode/tasks/jobbuild"
	"github.com/mrnode/mrnode/tasks/spec"
)

// jobRunner is a cluster, or this machine alone.
type jobRunner interface {
	Submit(ctx context.Context, request spec.Request, program io.Reader) (string, error)
	Status(ctx context.Context, id string, wait bool) (spec.Status, error)
	Kill(ctx context.Context, id string) error
}

func newRunCommand(cluster *clusterFlags) *cobra.Command {
	flags := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run JOB INPUT... OUTPUT",
		Short: "Run a job",
		Long: `Run a job and wait for it. Ctrl-C kills it; SIGHUP and SIGTERM only detach.

JOB is the folder of a Go package, a binary built from one, or a built-in:
  wordcount               each word and its count
  sort                    the lines in byte order, across all parts
  grep --pattern RE       the matching lines
  sum --key K --value V   CSV column V added up by column K, exactly

INPUT takes globs. Folders are read recursively, without names that start with
_ or a dot. OUTPUT must not exist. Flags that are not listed below go to the job.`,
		Example: `  mrnode run --local wordcount README.md out
  mrnode run grep --pattern 'ERROR|WARN' '/logs/2027-*' /problems
  mrnode run ./myjob --min-length 4 /books /counts`,
		// The job's own flags are not known here, so runFlags sorts them out.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			job, request, err := flags.parse(cmd, args)
			switch {
			case err != nil:
				return err
			case flags.help:
				return cmd.Help()
			case flags.local:
				return runLocally(cmd, flags, job, request)
			}
			return cluster.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
				return run(cmd, flags, c.Jobs(), c.Jobs().Platform, job, request)
			})(cmd, nil)
		},
	}
	flags.addTo(cmd.Flags())
	return cmd
}

func runLocally(cmd *cobra.Command, flags *runFlags, job string, request spec.Request) (err error) {
	if err := spec.CheckNotInsideJob(); err != nil {
		return err
	}
	if request, err = tasks.LocalRequest(request); err != nil {
		return err
	}
	local, err := tasks.StartLocal(request.Output, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	return run(cmd, flags, local, func(context.Context) (string, error) { return jobbuild.ThisPlatform, nil }, job, request)
}

func run(cmd *cobra.Command, flags *runFlags, runner jobRunner, platform func(context.Context) (string, error), job string, request spec.Request) error {
	// A local job cannot outlive this process, so there every signal kills it.
	killers := []os.Signal{os.Interrupt}
	if flags.local {
		killers = append(killers, syscall.SIGHUP, syscall.SIGTERM)
	}
	interrupted, stop := signal.NotifyContext(cmd.Context(), killers...)
	defer stop()
	context.AfterFunc(interrupted, stop) // a second Ctrl-C ends this process at once

	var program io.Reader
	if request.Name, request.IsBuiltin = job, builtin.Main(job) != nil; !request.IsBuiltin {
		binary, err := openProgram(interrupted, job, platform)
		if err != nil {
			return err
		}
		defer binary.Close()
		absolute, _ := filepath.Abs(job)
		program, request.Name = binary, filepath.Base(absolute)
	}
	// Giving up a submission would leave a job that nobody knows the id of.
	submitting := cmd.Context()
	if flags.local {
		submitting = interrupted
	}
	id, err := runner.Submit(submitting, request, program)
	switch {
	case errors.Is(err, spec.ErrBadRequest):
		return usagef("%v", err)
	case err != nil:
		return err
	case flags.detach && interrupted.Err() == nil:
		_, err := fmt.Fprintln(cmd.OutOrStdout(), id)
		return err
	}

	report := newJobReport(cmd.ErrOrStderr(), flags.countersFile)
	status, err := follow(interrupted, runner, id, report)
	if interrupted.Err() != nil && !status.State.Ended() {
		killErr := runner.Kill(cmd.Context(), id)
		// The job may have ended by itself meanwhile.
		if status, err = runner.Status(cmd.Context(), id, false); !status.State.Ended() {
			err = errors.Join(killErr, err)
		}
	}
	return report.finish(status, err)
}

func openProgram(ctx context.Context, job string, platform func(context.Context) (string, error)) (*os.File, error) {
	if _, err := os.Stat(job); errors.Is(err, fs.ErrNotExist) {
		return nil, usagef("%q is no folder, file or built-in job (%s)", job, strings.Join(builtin.Names(), ", "))
	}
	target, err := platform(ctx)
	if err != nil {
		return nil, err
	}
	return jobbuild.Open(ctx, job, target)
}
