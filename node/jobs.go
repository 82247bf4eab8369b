package node

import (
	"context"
	"path/filepath"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/node/server"
	"github.com/mrnode/mrnode/store/s3"
	"github.com/mrnode/mrnode/tasks"
	"github.com/mrnode/mrnode/tasks/joblog"
	"github.com/mrnode/mrnode/tasks/runner"
	"github.com/mrnode/mrnode/tasks/tasktracker"
)

// ownProgram names the running binary, even after an upgrade has replaced its file.
const ownProgram = "/proc/self/exe"

func (n *Node) startJobs() error {
	var scratchDirs []string
	for _, dir := range n.dataDirs {
		scratchDirs = append(scratchDirs, filepath.Join(dir, scratchName))
	}
	jobs, err := tasks.Start(tasks.Config{View: n.gossip, SealingKey: s3.SealingKey(n.secret.SealingKey()), Config: tasktracker.Config{
		Network: n.mesh, Mux: &n.nodes,
		Config: runner.Config{
			Slots: n.settings.Slots, MemoryBytes: n.settings.MemoryBytes, ScratchDirs: scratchDirs, Executable: ownProgram,
			SpareScratchDir: n.home.dir.join(scratchName), Files: n.store, Logger: n.logger,
			Logs: joblog.Open(n.home.dir.join(logsName), joblog.DefaultLimits),
		},
	}})
	if err != nil {
		return err
	}
	n.onClose(func() error {
		jobs.Close()
		return nil
	})
	server.AskActivity.Handle(&n.nodes, func(context.Context, rpc.Empty) (api.Activity, error) {
		repair := n.store.Repair().Activity()
		activity := api.Activity{
			LackingBlocks: repair.LackingBlocks, LackingBytes: repair.LackingBytes,
			CopiedBlocks: repair.CopiedBlocks, CopiedBytes: repair.CopiedBytes, RepairObstacle: repair.Obstacle,
		}
		activity.BusySlots, activity.JobsLed = jobs.Load()
		return activity, nil
	})
	n.server.HandleJobs(&n.clients, jobs)
	n.server.HandleS3(&n.clients, &n.nodes)
	return nil
}
