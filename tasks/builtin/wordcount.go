package builtin

import "github.com/mrnode/mrnode/tasks/mr"

func wordCount() mr.Job[string, int64] {
	return mr.Job[string, int64]{Map: mr.MapLines(emitWords), Combine: mr.Sum[int64]}
}

func emitWords(line string, out *mr.Emitter[string, int64]) error {
	for word := range mr.Words(line) {
		out.Emit(word, 1)
	}
	return nil
}
