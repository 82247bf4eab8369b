package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mrnode/mrnode/node/client"
)

func newLoginCommand(cluster *clusterFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "login ADDR[,ADDR]",
		Short: "Save a cluster's address and token, on a machine that runs no node",
		Long: `Save a cluster's address and token, on a machine that runs no node.

Later commands then need no flags, and reach any member that is up. On a terminal
the token is asked for, which keeps it out of the shell's history.`,
		Example: "  mrnode login first-machine\n  mrnode login first-machine:7070 --token-file token.txt",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token, err := cluster.readToken()
			if token == "" && err == nil {
				token, err = askForToken(cmd)
			}
			if err != nil {
				return err
			}
			c, err := client.Login(cmd.Context(), splitList(args[0]), token)
			if err != nil {
				return err
			}
			c.Close()
			saved, _ := client.LoginPath() // Login has just used it
			fmt.Fprintln(cmd.ErrOrStderr(), "Logged in; the token is in", saved)
			if first := precedesLogin(); first != "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "Commands will not use this login while %s, which comes first.\n", first)
			}
			return nil
		},
	}
}

func askForToken(cmd *cobra.Command) (string, error) {
	if !isTerminal(cmd.InOrStdin()) {
		return "", usagef("login needs --token, --token-file or $%s; `mrnode token` prints it on any member", envToken)
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Token (`mrnode token` prints it on any member): ")
	defer fmt.Fprintln(cmd.ErrOrStderr())
	token, err := term.ReadPassword(int(cmd.InOrStdin().(*os.File).Fd()))
	return string(token), err
}

func precedesLogin() string {
	for _, name := range []string{envNode, envDir} {
		if os.Getenv(name) != "" {
			return "$" + name + " is set"
		}
	}
	dir, _ := client.DefaultDir()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "there is a node in " + dir
	}
	return ""
}

func newLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logout",
		Short:   "Forget what login saved",
		Example: "  mrnode logout",
		Args:    takes(0, 0),
		RunE:    func(*cobra.Command, []string) error { return client.Logout() },
	}
}
