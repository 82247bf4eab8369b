package streaming

import (
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
)

// maxVariableBytes is Linux's limit on one variable, less room for its name.
const maxVariableBytes = 127 << 10

// environment returns the variables of this attempt's scripts. Later ones win.
func (t *task) environment() []string {
	p := maps.Clone(t.properties)
	variables := append(os.Environ(), "PWD="+t.WorkDir)
	for _, value := range t.taskProperties() {
		if p[value.name] = value.text; value.oldName != "" {
			p[value.oldName] = value.text
		}
	}
	limit := (&interpreter{properties: p}).number("stream.jobconf.truncate.limit", -1)
	if limit < 0 || limit > maxVariableBytes {
		limit = maxVariableBytes
	}
	side := t.ID.Kind.String()
	var chosen []string
	for _, name := range sortedKeys(p) {
		value := p.get(name, "")
		if variable, isChosen := strings.CutPrefix(name, environmentPrefix); isChosen {
			chosen = append(chosen, variable+"="+value)
			continue
		}
		if variable, isChosen := strings.CutPrefix(name, "mapreduce."+side+".env."); isChosen {
			variables = append(variables, variable+"="+os.ExpandEnv(value))
		}
		variables = append(variables, strings.Map(safeInName, name)+"="+value[:min(len(value), int(limit))])
	}
	for variable := range strings.SplitSeq(p.get("mapreduce."+side+".env", p.get("mapred.child.env", "")), ",") {
		if strings.Contains(variable, "=") {
			variables = append(variables, os.ExpandEnv(strings.TrimSpace(variable)))
		}
	}
	return append(append(variables, "HADOOP_ROOT_LOGGER="), chosen...)
}

func safeInName(r rune) rune {
	if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
		return r
	}
	return '_'
}

// taskProperty is one that Hadoop exports under its old name too.
type taskProperty struct{ name, oldName, text string }

func (t *task) taskProperties() []taskProperty {
	job := hadoopJobID(t.Job.ID)
	task := fmt.Sprintf("%s_%.1s_%06d", job, t.ID.Kind, t.ID.Task)
	values := []taskProperty{
		{"mapreduce.job.id", "mapred.job.id", "job_" + job},
		{"mapreduce.task.id", "mapred.tip.id", "task_" + task},
		{"mapreduce.task.attempt.id", "mapred.task.id", fmt.Sprintf("attempt_%s_%d", task, t.Earlier)},
		{"mapreduce.task.partition", "mapred.task.partition", strconv.Itoa(t.ID.Task)},
		{"mapreduce.task.ismap", "mapred.task.is.map", strconv.FormatBool(t.ID.Kind == spec.Map)},
		{"mapreduce.task.output.dir", "mapred.work.output.dir", t.sideOutputDir()},
		{"mapreduce.job.maps", "", strconv.Itoa(t.Job.Maps)},
		{spec.ReducersProperty, "", strconv.Itoa(t.Job.Reducers())},
		{"mrnode.job.id", "", t.Job.ID},
	}
	if piece := t.piece; piece != nil {
		values = append(values,
			taskProperty{"mapreduce.map.input.file", "map.input.file", t.properties.uri(piece.File.Path)},
			taskProperty{"mapreduce.map.input.start", "map.input.start", strconv.FormatInt(piece.Start, 10)},
			taskProperty{"mapreduce.map.input.length", "map.input.length", strconv.FormatInt(piece.End-piece.Start, 10)},
		)
	}
	return values
}

// hadoopJobID has the form that scripts take apart: digits, an underscore and 0001.
func hadoopJobID(id string) string {
	var digits strings.Builder
	for i, part := range strings.Split(id, "-") {
		if n, err := strconv.ParseUint(part, 16, 64); i > 2 && err == nil {
			part = strconv.FormatUint(n, 10)
		}
		if i > 0 {
			digits.WriteString(part)
		}
	}
	return digits.String() + "_0001"
}
