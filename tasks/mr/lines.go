package mr

import "github.com/mrnode/mrnode/tasks/format"

// MapLines calls mapLine for each line of text, without its ending.
func MapLines[K, V any](mapLine func(line string, out *Emitter[K, V]) error) Mapper[K, V] {
	return Mapper[K, V]{isLines: true, read: func(in *input, out *Emitter[K, V]) error {
		lines, pulse := format.NewLines(in.section, in.maxRecordBytes), in.task.Pulse
		for ; in.left > 0 && out.err == nil; in.left-- {
			pulse.Alive()
			line, ok := lines.Next()
			if !ok {
				return lines.Err()
			}
			if err := mapLine(line, out); err != nil {
				if err := in.fail(lines.Bad(line, err)); err != nil {
					return err
				}
			}
		}
		return out.err
	}}
}
