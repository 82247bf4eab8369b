// Package mr is the API for writing jobs. A job is a Go program:
//
//	func main() {
//		mr.Main(mr.Job[string, int]{
//			Map: mr.MapLines(func(line string, out *mr.Emitter[string, int]) error {
//				for word := range mr.Words(line) {
//					out.Emit(word, 1)
//				}
//				return nil
//			}),
//			Combine: mr.Sum[int],
//		})
//	}
//
// Run it with "mrnode run ./folder INPUT OUTPUT", and test it with package mrtest.
//
// # Keys and values
//
// Strings, byte slices, booleans, numbers and times work as keys and values,
// and so do structs, slices, arrays, maps and pointers of them. So does any
// other type with MarshalBinary and UnmarshalBinary, such as netip.Addr.
//
// Keys reach a reducer in their natural order: structs field by field, and a
// field backwards if it is tagged `mr:"desc"` or is a [Desc]. A time in a key
// is an instant, and arrives in UTC.
//
// Whatever a job is given is its own, to keep or to change, and Emit copies
// what it is given. A string that is kept holds on to the chunk of about
// 128 KiB that it was cut from, unless it is cloned.
//
// # Output
//
// By default each output record is a line: the key, a tab and the value. The
// fields of a struct are separated by tabs and the elements of a slice by
// commas. A type with an AppendText, MarshalText or String method is written by
// it. [Job.Output] chooses another [Format].
//
// # Flags, side files and state
//
// A job's flags are those of package flag. They are set before any of its
// functions runs; call flag.Parse if main itself needs them. Its side files are
// in the current folder. A process runs many tasks, one at a time, so a variable that belongs
// to one task must be reset in [Mapper.WithSetup] or [Reduction.WithSetup].
package mr
