package mr

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Named is a further output of a job, with types and a format of its own. Any
// map or reduce can write to it.
//
//	var rejects = &mr.Named[string, mr.None]{Folder: "_rejects"}
type Named[K, V any] struct {
	// Folder is inside the job's output. Jobs that read that output skip a
	// folder whose name starts with "_", and only such a folder may be written
	// before a pipeline's last stage.
	Folder string
	Format Format

	// output is the running task's.
	output *output[K, V]
}

// Emit adds a record from the task of out. A failure to store it fails that task.
func (n *Named[K, V]) Emit(out AnyEmitter, key K, value V) {
	task := out.task()
	if n.output == nil || n.output.task != task {
		if n.Folder == "" {
			task.fail(fmt.Errorf("a %T needs a Folder", *n))
		}
		if task.fail(n.Format.check(reflect.TypeFor[K](), reflect.TypeFor[V]())); task.err != nil {
			return
		}
		n.output = newOutput(task, destination{folder: n.Folder, format: n.Format, omitsEmpty: true}, newCell[K](asKey), newCell[V](asValue))
	}
	task.Alive()
	n.output.key.held, n.output.value.held = key, value
	task.fail(n.output.write())
}

// destination is where and how an output's records are written.
type destination struct {
	folder     string
	format     Format
	omitsEmpty bool
}

// output writes the record in two cells to one task's part files.
type output[K, V any] struct {
	destination
	task  *Task
	key   *cell[K]
	value *cell[V]

	// main is in the destination's folder. It is opened by its first record.
	main     *part
	byFolder map[string]*part
	last     *part
	all      []*part
}

type part struct {
	folder string
	file   worker.OutputFile
	// writer is nil for text.
	writer RecordWriter
}

func newOutput[K, V any](task *Task, to destination, key *cell[K], value *cell[V]) *output[K, V] {
	o := &output[K, V]{destination: to, task: task, key: key, value: value, byFolder: map[string]*part{}}
	task.ends = append(task.ends, o.close)
	return o
}

func (o *output[K, V]) write() (err error) {
	if o.main == nil {
		if o.main, err = o.open(o.folder); err != nil {
			return err
		}
	}
	return o.writeTo(o.main)
}

func (o *output[K, V]) writeIn(folder string) error {
	if folder == o.folder {
		return o.write()
	}
	if o.last == nil || o.last.folder != folder {
		if o.last = o.byFolder[folder]; o.last == nil {
			opened, err := o.open(strings.Clone(folder))
			if err != nil {
				return err
			}
			o.last, o.byFolder[opened.folder] = opened, opened
		}
	}
	return o.writeTo(o.last)
}

func (o *output[K, V]) writeTo(p *part) error {
	if o.task.observe != nil {
		// A format need not have a use for the text, so it may fail.
		line, _ := o.appendLine(nil)
		o.task.observe(p.folder, string(line))
	}
	if p.writer != nil {
		return p.writer.Write()
	}
	line, err := o.appendLine(p.file.AvailableBuffer())
	if err == nil {
		_, err = p.file.Write(append(line, '\n'))
	}
	return err
}

func (o *output[K, V]) appendLine(line []byte) (_ []byte, err error) {
	if o.key.appendText != nil {
		if line, err = o.key.appendText(line); err != nil {
			return nil, fmt.Errorf("write a key: %w", err)
		}
	}
	if o.value.appendText != nil {
		if o.key.appendText != nil {
			line = append(line, '\t')
		}
		if line, err = o.value.appendText(line); err != nil {
			return nil, fmt.Errorf("write the value of key %s: %w", o.key.describe(), err)
		}
	}
	return line, nil
}

func (o *output[K, V]) open(folder string) (_ *part, err error) {
	p, task := &part{folder: folder}, o.task.context
	create := func(name string) (io.WriteCloser, error) { return o.format.create(task, folder, name) }
	if !o.format.OwnsFiles {
		if p.file, err = o.format.create(task, folder, partName(task)+o.format.Suffix); err != nil {
			return nil, err
		}
	}
	if o.format.Open != nil {
		p.writer, err = o.format.Open(Part{
			File: p.file, Key: reflect.ValueOf(&o.key.held).Elem(), Value: reflect.ValueOf(&o.value.held).Elem(),
			Codec: task.Job.Settings.OutputCodec, Create: create, job: task.Job,
		})
		if err != nil {
			return nil, err
		}
	}
	o.all = append(o.all, p)
	return p, nil
}

// partName keeps a map's files apart from those of the reduce with its number.
func partName(task *worker.TaskContext) string {
	name := spec.PartName(task.ID.Task)
	if task.ID.Kind == spec.Map && !task.Job.MapOnly {
		return strings.Replace(name, "-", "-m-", 1)
	}
	return name
}

func (f Format) create(task *worker.TaskContext, folder, name string) (worker.OutputFile, error) {
	switch {
	case task.ID.Kind == spec.Sample:
		return discardedFile{io.Discard}, nil
	case folder == "":
	case !task.Job.IsLastStage() && folder[0] != '_':
		return nil, fmt.Errorf("only a pipeline's last stage can write to the folder %.300q; an earlier one needs a name that starts with _", folder)
	default:
		name = strings.TrimSuffix(folder, "/") + "/" + name
	}
	return task.Create(name, worker.Packing(!f.CompressesItself))
}

// close leaves no empty part beside folders: readers of such an output take it for a mistake.
func (o *output[K, V]) close() error {
	if len(o.all) == 0 && !o.omitsEmpty {
		if _, err := o.open(o.folder); err != nil {
			return err
		}
	}
	for _, p := range o.all {
		if p.writer != nil {
			if err := p.writer.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

type discardedFile struct{ io.Writer }

func (discardedFile) Close() error            { return nil }
func (discardedFile) AvailableBuffer() []byte { return nil }
