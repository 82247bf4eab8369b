package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// arena is the work folder, and everything started in it.
type arena struct {
	settings
	lock     *flock.Flock
	sessions map[string]*session // by engine
	cluster  *onCluster
}

func openArena(s settings) (*arena, error) {
	a := &arena{settings: s, sessions: map[string]*session{}}
	if err := errors.Join(os.MkdirAll(a.path("data"), 0o755), os.MkdirAll(a.path("peers"), 0o755)); err != nil {
		return nil, err
	}
	a.lock = flock.New(a.path("lock"))
	if locked, err := a.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another benchmark is running in %s; wait for it, since they would share the cores", s.dir)
	}
	return a, writePeerScripts(a.path("peers"))
}

func (a *arena) path(name ...string) string { return filepath.Join(a.dir, filepath.Join(name...)) }

// start returns the contestant of a name in engineNames.
func (a *arena) start(ctx context.Context, name string) (contestant, error) {
	engine, api, _ := strings.Cut(name, "-")
	if engine != "mrnode" && engine != "local" {
		if a.sessions[engine] == nil {
			started, err := startSession(ctx, a.python, a.path("peers"), engine)
			if err != nil {
				return nil, err
			}
			a.sessions[engine] = started
		}
		return &peer{session: a.sessions[engine], api: api}, nil
	}
	cluster, err := a.openCluster(ctx)
	if err != nil {
		return nil, err
	}
	if engine == "local" {
		return &withoutCluster{binary: cluster.binary}, nil
	}
	return cluster, nil
}

// openCluster builds mrnode, once. It starts no node.
func (a *arena) openCluster(ctx context.Context) (*onCluster, error) {
	if a.cluster == nil {
		binary, err := buildMrnode(ctx, a.dir)
		if err != nil {
			return nil, err
		}
		a.cluster = &onCluster{binary: binary, dir: a.path("cluster"), nodes: a.nodes}
	}
	return a.cluster, nil
}

func (a *arena) versions() []string {
	versions := []string{runtime.Version()}
	for _, s := range a.sessions {
		versions = append(versions, s.version)
	}
	slices.Sort(versions)
	return versions
}

// close ends every process. It keeps what the next run can use and, after a
// failure, the cluster's folder with its logs.
func (a *arena) close(failed bool) {
	var err error
	if a.cluster != nil {
		if a.cluster.stop(); !failed {
			err = os.RemoveAll(a.cluster.dir)
		}
	}
	for engine, s := range a.sessions {
		s.close()
		err = errors.Join(err, os.RemoveAll(a.path("peers", engine+"-scratch")))
	}
	if err = errors.Join(err, a.lock.Unlock()); err != nil {
		fmt.Fprintln(os.Stderr, "bench: clean up:", err)
	}
}
