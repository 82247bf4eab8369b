package chaos

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/mrnode/mrnode/tasks/mr"
)

// ScatterName is the name of the job whose mapper is not deterministic. A task of
// that name must run Scatter.
const ScatterName = "mrnode-chaos-scatter"

// scatterProgram is the job's program, which travels as any user's does. It has the
// kernel run the node's own binary, so that it needs no compiler.
const scatterProgram = "#!/proc/self/exe\n"

// Scatter is the main function of that job. Each run of a map sends each line to
// another reducer, so an output that mixes two runs lacks some lines and repeats others.
func Scatter() {
	mr.Main(mr.Job[uint64, string]{
		Map: mr.MapLines(func(line string, out *mr.Emitter[uint64, string]) error {
			out.Emit(rand.Uint64(), line)
			return nil
		}),
		Reduce: mr.Reduce(func(key uint64, lines iter.Seq[string], out *mr.Emitter[string, mr.None]) error {
			// Dawdling gives faults a job to hit, at no cost in CPU.
			if key%32 == 0 {
				time.Sleep(50 * time.Millisecond)
			}
			for line := range lines {
				out.Emit(line, mr.None{})
			}
			return nil
		}),
	})
}
