package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
)

// matchingPaths returns what the patterns match, and an error for each that failed.
func matchingPaths(cmd *cobra.Command, c *client.Client, patterns []string) (paths []string, err error) {
	err = eachMatch(cmd, c, patterns, func(match client.FileInfo) error {
		paths = append(paths, match.Path)
		return nil
	})
	return paths, err
}

// eachOutcome carries out a change, and joins the errors that explain lets stand.
func eachOutcome(outcomes client.Outcomes, explain func(path string, err error) error) error {
	var failures []error
	for path, err := range outcomes {
		if err = explain(path, err); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// ignoring returns nil for an error of the given kind, if ignore is set.
func ignoring(err, kind error, ignore bool) error {
	if ignore && errors.Is(err, kind) {
		return nil
	}
	return err
}

// addRecursiveFlags takes both -r and -R.
func addRecursiveFlags(cmd *cobra.Command, recursive *bool, usage string) {
	cmd.Flags().BoolVarP(recursive, "recursive", "r", false, usage)
	cmd.Flags().BoolVarP(recursive, "Recursive", "R", false, "")
	_ = cmd.Flags().MarkHidden("Recursive")
}

func newRmCommand(cluster *clusterFlags) *cobra.Command {
	var recursive, force, skipTrash bool
	cmd := &cobra.Command{
		Use:   "rm [-r] [-f] [-skipTrash] PATH...",
		Short: "Move files and folders to the trash",
		Long: `Move files and folders to the trash, in one step whatever their size.

They are kept for 24 hours as /.Trash/USER/HOUR/their/old/path, with HOUR in UTC.
"fs ls -R /.Trash" shows them, and "fs mv" brings them back. They take space until
then: -skipTrash and "fs expunge" free it as soon as no running job holds it.
What is in the trash already is removed for good.`,
		Example: "  mrnode fs rm -r /counts\n  mrnode fs mv \"/.Trash/$USER/*/counts\" /counts",
		Args:    takes(1, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			var paths []string
			unmatched := eachPath(args, func(pattern string) error {
				matches, err := matchingPaths(cmd, c, []string{pattern})
				paths = append(paths, matches...)
				return ignoring(err, fs.ErrNotExist, force)
			})
			removals := c.RemoveEach(cmd.Context(), paths, client.RemoveOptions{Recursive: recursive, ToTrash: !skipTrash})
			return errors.Join(unmatched, eachOutcome(removals, func(path string, err error) error {
				if err == nil {
					_, err = fmt.Fprintln(cmd.OutOrStdout(), "Deleted", path)
				}
				return withHint(ignoring(err, fs.ErrNotExist, force), client.ErrIsDir, "-r removes a folder")
			}))
		}),
	}
	addRecursiveFlags(cmd, &recursive, "remove folders with all that is in them")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "accept a path that is missing")
	cmd.Flags().BoolVar(&skipTrash, "skipTrash", false, "remove for good, and free the space")
	return cmd
}

func newExpungeCommand(cluster *clusterFlags) *cobra.Command {
	var everyones bool
	cmd := &cobra.Command{
		Use:     "expunge [--all]",
		Short:   "Empty your trash, for good",
		Long:    "Empty your trash, for good. The space is freed as soon as no running job holds it.",
		Example: "  mrnode fs expunge",
		Args:    takes(0, 0),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			trash := c.Trash()
			if everyones {
				trash = client.TrashRoot
			}
			return ignoring(c.RemoveTree(cmd.Context(), trash), fs.ErrNotExist, true)
		}),
	}
	cmd.Flags().BoolVar(&everyones, "all", false, "empty every user's trash")
	cmd.Flags().Bool("immediate", false, "for Hadoop's scripts: it is immediate in any case")
	return cmd
}

func newRmdirCommand(cluster *clusterFlags) *cobra.Command {
	var acceptFull bool
	cmd := &cobra.Command{
		Use:     "rmdir PATH...",
		Short:   "Remove folders that are empty",
		Example: "  mrnode fs rmdir /logs/2026",
		Args:    takes(1, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			paths, unmatched := matchingPaths(cmd, c, args)
			return errors.Join(unmatched, eachOutcome(c.RemoveEmpty(cmd.Context(), paths...), func(_ string, err error) error {
				return withHint(ignoring(err, client.ErrNotEmpty, acceptFull), client.ErrNotEmpty, "`fs rm -r` removes it with all that is in it")
			}))
		}),
	}
	cmd.Flags().BoolVar(&acceptFull, "ignore-fail-on-non-empty", false, "pass over folders that are not empty")
	return cmd
}

func newTouchzCommand(cluster *clusterFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "touchz PATH...",
		Short:   "Make empty files, or renew their times",
		Example: "  mrnode fs touchz /logs/2027/01/_READY",
		Args:    takes(1, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			var paths []string
			unmatched := eachPath(args, func(pattern string) error {
				matches, err := matchesOrName(cmd, c, pattern)
				paths = append(paths, matches...)
				return err
			})
			return errors.Join(unmatched, c.Touch(cmd.Context(), paths...))
		}),
	}
}

// matchesOrName takes a pattern that matches nothing as the name of a new file.
func matchesOrName(cmd *cobra.Command, c *client.Client, pattern string) ([]string, error) {
	matches, err := matchingPaths(cmd, c, []string{pattern})
	if errors.Is(err, fs.ErrNotExist) {
		return []string{pattern}, nil
	}
	return matches, err
}

// withSourcesAndTarget runs a command whose last argument is where the others go.
func withSourcesAndTarget(cmd *cobra.Command, c *client.Client, args []string, place func(sources []string, target string) error) error {
	patterns, target := args[:len(args)-1], args[len(args)-1]
	sources, unmatched := matchingPaths(cmd, c, patterns)
	if len(sources) == 0 {
		return unmatched
	}
	if len(patterns) > 1 && len(sources) == 1 && !strings.HasSuffix(target, "/") && target != "" {
		target += "/" // a folder was meant, even if only one source turned up
	}
	return errors.Join(unmatched, place(sources, target))
}

func newMvCommand(cluster *clusterFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "mv PATH... TARGET",
		Short: "Move or rename files and folders",
		Long: `Move or rename files and folders, each in one step whatever its size.

If TARGET is a folder, the sources go inside it. Nothing is overwritten, and the
folder that they go to must exist.`,
		Example: "  mrnode fs mv /incoming/today /logs/2027-01-02\n  mrnode fs mv '/logs/2026-*' /archive",
		Args:    takes(2, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return withSourcesAndTarget(cmd, c, args, func(sources []string, target string) error {
				return c.Move(cmd.Context(), sources, target)
			})
		}),
	}
}

func newCpCommand(cluster *clusterFlags) *cobra.Command {
	var options client.CopyOptions
	cmd := &cobra.Command{
		Use:   "cp [-f] [-p] PATH... TARGET",
		Short: "Copy files and folders within the cluster, or to and from S3",
		Long: `Copy files and folders within the cluster, or to and from S3.

If TARGET is a folder, the sources go inside it. The folder that they go to must
exist. Each file appears whole, with the default replication and block size. The
copy of a folder ends at the first file that fails.

Either side may be s3://BUCKET/KEY. All nodes then share the copy, with this shell's
AWS settings or else their own, and it goes on after a file has failed.`,
		Example: "  mrnode fs cp /books /books-2026\n  mrnode fs cp 's3://logs/2027-*' /logs",
		Args:    takes(2, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if slices.ContainsFunc(args, client.IsS3) {
				return withHint(c.CopyS3(cmd.Context(), args[:len(args)-1], args[len(args)-1], options), fs.ErrExist, overwriteHint)
			}
			return withSourcesAndTarget(cmd, c, args, func(sources []string, target string) error {
				return withHint(c.Copy(cmd.Context(), sources, target, options), fs.ErrExist, overwriteHint)
			})
		}),
	}
	cmd.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "overwrite files that exist")
	cmd.Flags().BoolVarP(&options.Preserve, "preserve", "p", false, "keep times, owners, groups and modes")
	return cmd
}

func newAppendCommand(cluster *clusterFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "appendToFile LOCAL... PATH",
		Short: "Add local files, or - for standard input, to the end of a file",
		Long: `Add local files, or - for standard input, to the end of a file.

The file is made if it is missing. Everything is added in one step or not at all,
so appends that run at once never mix, and a reader sees no half of one. A file
takes 4096 appends; its copy, made with "fs cp", takes as many again.`,
		Example: "  mrnode fs appendToFile 13h.log 14h.log /logs/today.log",
		Args:    takes(2, unlimited),
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			targets, err := matchesOrName(cmd, c, args[len(args)-1])
			if err != nil {
				return err
			}
			if len(targets) > 1 {
				return fmt.Errorf("`%s' matches %d files; name one", args[len(args)-1], len(targets))
			}
			sources := &sourceChain{names: args[:len(args)-1], stdin: cmd.InOrStdin()}
			defer sources.Close()
			return c.Upload(cmd.Context(), targets[0], sources, client.PutOptions{Append: true})
		}),
	}
}

// sourceChain reads local files one after another, and has only one open.
type sourceChain struct {
	names   []string
	stdin   io.Reader
	current io.ReadCloser
}

func (s *sourceChain) Read(p []byte) (n int, err error) {
	switch {
	case s.current != nil:
	case len(s.names) == 0:
		return 0, io.EOF
	case s.names[0] == "-":
		s.current = io.NopCloser(s.stdin)
	default:
		file, err := os.Open(s.names[0])
		if err != nil {
			return 0, err
		}
		s.current = file
	}
	if n, err = s.current.Read(p); errors.Is(err, io.EOF) {
		s.names, err = s.names[1:], s.Close()
	}
	return n, err
}

// Close closes the source that is open.
func (s *sourceChain) Close() error {
	current := cmp.Or(s.current, io.NopCloser(nil))
	s.current = nil
	return current.Close()
}
