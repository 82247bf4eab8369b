package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mrnode/mrnode/node/client"
)

// lister prints entries in the layout of `hdfs dfs -ls`, which scripts parse.
type lister struct {
	recursive, foldersAsFiles, human, pathsOnly bool
	byTime, bySize, reversed                    bool

	out io.Writer
}

func newLsCommand(cluster *clusterFlags) *cobra.Command {
	var l lister
	cmd := &cobra.Command{
		Use:     "ls [-R] [-d] [-h] [-C] [-t] [-S] [-r] [PATH...]",
		Short:   "List files and folders",
		Example: "  mrnode fs ls -R -h /books",
		RunE: cluster.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if len(args) == 0 {
				args = []string{client.Abs(".")}
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			l.out = out
			err := eachMatch(cmd, c, args, func(match client.FileInfo) error { return l.list(cmd.Context(), c, match) })
			return cmp.Or(err, out.Flush())
		}),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&l.recursive, "recursive", "R", false, "list everything below each folder")
	flags.BoolVarP(&l.foldersAsFiles, "directory", "d", false, "list a folder itself, not what is in it")
	flags.BoolVarP(&l.human, "human-readable", "h", false, "print sizes as 1.9 M")
	flags.BoolVarP(&l.pathsOnly, "paths", "C", false, "print only the paths")
	flags.BoolVarP(&l.byTime, "time", "t", false, "newest first")
	flags.BoolVarP(&l.bySize, "size", "S", false, "largest first")
	flags.BoolVarP(&l.reversed, "reverse", "r", false, "reverse the order")
	flags.Bool("help", false, "help for ls") // without cobra's -h
	return cmd
}

func (l *lister) list(ctx context.Context, c *client.Client, match client.FileInfo) error {
	if !match.IsDir || l.foldersAsFiles {
		l.print(match, l.sizeWidth(match))
		return nil
	}
	if l.byTime || l.bySize || l.reversed || !l.recursive && !l.pathsOnly {
		return l.listWhole(ctx, c, match.Path)
	}
	// With no count to print and no order to make, entries are printed as they come.
	entries := c.List
	if l.recursive {
		entries = c.Walk
	}
	width := 0
	for entry, err := range entries(ctx, match.Path) {
		if err != nil {
			return err
		}
		width = max(width, l.sizeWidth(entry))
		l.print(entry, width)
	}
	return nil
}

func (l *lister) listWhole(ctx context.Context, c *client.Client, dir string) error {
	var entries []client.FileInfo
	width := 0
	for entry, err := range c.List(ctx, dir) {
		if err != nil {
			return err
		}
		entries, width = append(entries, entry), max(width, l.sizeWidth(entry))
	}
	switch {
	case l.byTime:
		slices.SortStableFunc(entries, func(a, b client.FileInfo) int { return b.ModTime.Compare(a.ModTime) })
	case l.bySize:
		slices.SortStableFunc(entries, func(a, b client.FileInfo) int { return cmp.Compare(b.Size, a.Size) })
	}
	if l.reversed {
		slices.Reverse(entries)
	}
	if len(entries) > 0 && !l.recursive && !l.pathsOnly {
		fmt.Fprintf(l.out, "Found %d items\n", len(entries))
	}
	for _, entry := range entries {
		l.print(entry, width)
		if entry.IsDir && l.recursive {
			if err := l.listWhole(ctx, c, entry.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Every holder of the token acts as the one owner of all files.
const ownerAndGroup = "mrnode supergroup"

func (l *lister) print(entry client.FileInfo, sizeWidth int) {
	if l.pathsOnly {
		fmt.Fprintln(l.out, entry.Path)
		return
	}
	mode, replication := "-rw-r--r--", strconv.Itoa(entry.Replication)
	if entry.IsDir {
		mode, replication = "drwxr-xr-x", "-"
	}
	fmt.Fprintf(l.out, "%s %3s %s %*s %s %s\n",
		mode, replication, ownerAndGroup, sizeWidth, l.size(entry), entry.ModTime.Format("2006-01-02 15:04"), entry.Path)
}

func (l *lister) sizeWidth(entry client.FileInfo) int {
	const least = 10
	return max(least, len(l.size(entry)))
}

func (l *lister) size(entry client.FileInfo) string {
	if l.human {
		return hadoopSize(entry.Size)
	}
	return strconv.FormatInt(entry.Size, 10)
}

// hadoopSize writes 8, 2 K or 1.9 M, in powers of 1024.
func hadoopSize(bytes int64) string {
	if bytes < 1024 {
		return strconv.FormatInt(bytes, 10)
	}
	unit, prefixes := int64(1024), "KMGTPE"
	for float64(bytes)/float64(unit) >= 1023.95 { // would be printed as 1024.0
		unit, prefixes = unit*1024, prefixes[1:]
	}
	if bytes%unit == 0 {
		return fmt.Sprintf("%d %c", bytes/unit, prefixes[0])
	}
	return fmt.Sprintf("%.1f %c", float64(bytes)/float64(unit), prefixes[0])
}
