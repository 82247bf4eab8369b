package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mrnode/mrnode/node/client"
)

// The environment's stand-ins for flags.
const (
	envDir   = client.DirVariable
	envNode  = client.NodeVariable
	envToken = client.TokenVariable
)

// clusterFlags say which cluster a command is for.
type clusterFlags struct {
	dir, nodes, token, tokenFile string
}

func (f *clusterFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "dir", "", "the `folder` of a node on this machine ($"+envDir+"; default ~/.local/share/mrnode)")
	flags.StringVar(&f.nodes, "node", "", "reach the cluster at `HOST:PORT[,...]`, with a token ($"+envNode+")")
	flags.StringVar(&f.token, "token", "", "the cluster's `token` ($"+envToken+")")
	flags.StringVar(&f.tokenFile, "token-file", "", "read the token from this `file`")
}

func (f *clusterFlags) nodeDir() string { return cmp.Or(f.dir, os.Getenv(envDir)) }

func (f *clusterFlags) readToken() (string, error) {
	if f.tokenFile == "" {
		return cmp.Or(f.token, os.Getenv(envToken)), nil
	}
	if f.token != "" {
		return "", usagef("give --token or --token-file, not both")
	}
	token, err := os.ReadFile(f.tokenFile)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return string(token), nil
}

// connect prefers what was typed to the environment, and an address to a folder.
func (f *clusterFlags) connect(cmd *cobra.Command) (*client.Client, error) {
	nodes := f.nodes
	if nodes == "" && f.dir == "" {
		nodes = os.Getenv(envNode)
	}
	options := client.Options{Nodes: splitList(nodes), Dir: f.nodeDir()}
	if len(options.Nodes) > 0 {
		var err error
		if options.Token, err = f.readToken(); err != nil {
			return nil, err
		}
		if options.Token == "" {
			return nil, usagef("--node needs --token, --token-file or $%s", envToken)
		}
	}
	return client.Connect(cmd.Context(), options)
}

// run makes a command's RunE from work that needs the cluster.
func (f *clusterFlags) run(work func(cmd *cobra.Command, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := f.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return work(cmd, c, args)
	}
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// sizeFlag is a positive number of bytes, written as 64KiB or 1GiB. It is zero until set.
type sizeFlag int64

func (s *sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string {
	if *s == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(*s))
}

func (s *sizeFlag) Set(text string) error {
	if strings.LastIndexAny(text, "kKmMgGtT") == len(text)-1 {
		text += "iB" // as in Hadoop, 64m counts in powers of two
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return errors.New("want a size above zero, such as 64KiB or 1GiB")
	}
	*s = sizeFlag(bytes)
	return nil
}

// countFlag is a positive whole number. It is zero until set.
type countFlag int

func (c *countFlag) Type() string   { return "number" }
func (c *countFlag) String() string { return strconv.Itoa(int(*c)) }

func (c *countFlag) Set(text string) error {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 {
		return errors.New("want a whole number above zero")
	}
	*c = countFlag(count)
	return nil
}

// periodFlag is a positive time, written as 2s or 5m. It is zero until set.
type periodFlag time.Duration

func (p *periodFlag) Type() string { return "time" }

func (p *periodFlag) String() string {
	if *p == 0 {
		return "0"
	}
	return time.Duration(*p).String()
}

func (p *periodFlag) Set(text string) error {
	period, err := time.ParseDuration(text)
	if err != nil || period <= 0 {
		return errors.New("want a time above zero, such as 2s or 5m")
	}
	*p = periodFlag(period)
	return nil
}
