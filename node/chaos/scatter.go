package chaos

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/mrnode/mrnode/tasks/mr"
)

// The jobs whose mappers are not deterministic: one stage, and a pipeline of two.
const (
	scatterName      = "mrnode-chaos-scatter"
	scatterTwiceName = "mrnode-chaos-scatter-twice"
)

// ownProgram is their program, which travels as any user's does. It has the kernel
// run the node's own binary, so that it needs no compiler.
const ownProgram = "#!/proc/self/exe\n"

// ServeTasks does not return if job is one of the harness's own. The binary's main
// calls it with the name that a task's process is given.
func ServeTasks(job string) {
	if job != scatterName && job != scatterTwiceName {
		return
	}
	mapper := mr.MapLines(scatter)
	if job == scatterName {
		mr.Main(mr.Job[uint64, string]{Map: mapper, Reduce: mr.Reduce(dawdle)})
	}
	first := mr.NewStage(mr.Job[uint64, string]{Map: mapper})
	mr.Main(mr.Job[uint64, string]{
		Map:    mr.MapStage(first, func(_ uint64, line string, out *mr.Emitter[uint64, string]) error { return scatter(line, out) }),
		Reduce: mr.Reduce(dropKey),
	})
}

// scatter sends a line to another reducer in each run, so an output that mixes two
// runs of a map lacks some lines and repeats others.
func scatter(line string, out *mr.Emitter[uint64, string]) error {
	out.Emit(rand.Uint64(), line)
	return nil
}

func dropKey(_ uint64, lines iter.Seq[string], out *mr.Emitter[string, mr.None]) error {
	for line := range lines {
		out.Emit(line, mr.None{})
	}
	return nil
}

// dawdle gives faults a job to hit, at no cost in CPU.
func dawdle(key uint64, lines iter.Seq[string], out *mr.Emitter[string, mr.None]) error {
	if key%32 == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	return dropKey(key, lines, out)
}
