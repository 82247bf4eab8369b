// Package jobbuild turns what a user names as a job into a program for the nodes.
package jobbuild

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// Module is the path of mrnode's Go module.
const Module = "github.com/mrnode/mrnode"

// ThisPlatform is the platform of this program, as in "linux/amd64".
const ThisPlatform = runtime.GOOS + "/" + runtime.GOARCH

// Open returns the binary of a job for a platform. path is a Go package's
// folder, which it builds, or a binary.
func Open(ctx context.Context, path, platform string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	binary := path
	if info.IsDir() {
		dir, err := os.MkdirTemp("", "mrnode-build-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir) // the open file outlives its name
		if binary, err = filepath.Abs(filepath.Join(dir, "job")); err != nil {
			return nil, err
		}
		if err := build(ctx, path, binary, platform); err != nil {
			return nil, err
		}
	}
	if err := check(binary, platform); err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return os.Open(binary)
}

func build(ctx context.Context, folder, binary, platform string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	// Static, so that it runs on any node; stripped, which keeps a panic's lines.
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	command.Dir = folder
	command.Env = append(command.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	output, err := command.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("building %s needs Go on this machine; install it, or give a built job binary", folder)
	case err != nil:
		return fmt.Errorf("%s does not compile: %s", folder, cmp.Or(firstError(string(output)), err.Error()))
	}
	return nil
}

var compilerNoise = regexp.MustCompile(`(?m)^(#|go: downloading ).*\n`)

// firstError puts the first of the compiler's messages on one line.
func firstError(output string) string {
	output = strings.ReplaceAll(compilerNoise.ReplaceAllString(output, ""), "\n\t", " ")
	messages := strings.Split(strings.TrimSpace(output), "\n")
	if len(messages) > 1 {
		return fmt.Sprintf("%s (and %d more; `go build` shows all)", messages[0], len(messages)-1)
	}
	return messages[0]
}

func check(binary, platform string) error {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return errors.New("is not a job: give a built-in's name, the folder of a Go main package, or a binary built from one")
	}
	usesModule := info.Main.Path == Module
	for _, dependency := range info.Deps {
		usesModule = usesModule || dependency.Path == Module
	}
	if !usesModule {
		return fmt.Errorf("is not a job: its main function must call Main of %s/tasks/mr", Module)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if built := settings["GOOS"] + "/" + settings["GOARCH"]; built != platform {
		return fmt.Errorf("was built for %s, and would run on %s; build it again, or give its folder", built, platform)
	}
	return nil
}
