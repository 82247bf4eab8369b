package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// visit notes on which node a line is read, and acts as the test wants that node to.
func visit(line string) error {
	node := os.Getppid()
	visits, err := os.OpenFile(filepath.Join(*signals, "visits"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(visits, "%d %s\n", node, line)
	if err = errors.Join(err, visits.Close()); err != nil {
		return err
	}
	switch mood, _ := os.ReadFile(filepath.Join(*signals, fmt.Sprint("node.", node))); string(mood) {
	case "fails":
		return errors.New("this machine is broken")
	case "stalls":
		await("stall")
	}
	return nil
}
