// Package streaming runs Hadoop Streaming's jobs, with the same part files.
//
// The client turns a command line into properties (Submission), and refuses
// what a plan cannot be made of. Each task's process makes that plan again and
// runs it as a worker.Program:
//
//	split -> mapper -> hash, sort key -> shuffle (combiner) -> reducer -> part file
//
// A mapper, combiner or reducer is a script behind three pipes, or one of
// Hadoop's library classes, written anew.
package streaming

import (
	"math"
	"net/url"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
)

// role is a place for a command or a class, and the properties that hold either.
type role struct{ name, commandProperty, classProperty string }

var (
	mapperRole   = role{"mapper", "stream.map.streamprocessor", "mapred.mapper.class"}
	combinerRole = role{"combiner", "stream.combine.streamprocessor", "mapred.combiner.class"}
	reducerRole  = role{"reducer", "stream.reduce.streamprocessor", "mapred.reducer.class"}
)

type mapper interface {
	mapSplit(t *task, in *split, out *outlet) error
}

// reducer also serves as a combiner.
type reducer interface {
	reduce(t *task, in *sorted, out *outlet) error
}

// plan is a job's properties, understood.
type plan struct {
	properties properties
	input      inputFormat
	mapper     mapper
	mapped     mapOutput

	// A map-only job has no reducer.
	combiner, reducer reducer
	hash              keyHash
	order             keyFields

	output writing
	// isLazy leaves out an empty part, and writesNoPart all of them.
	isLazy, writesNoPart bool
}

func (in *interpreter) makePlan() *plan {
	p := &plan{properties: in.properties, isLazy: in.has(lazyOutputProperty)}
	in.refuseWhatIsMissing()
	inputClass := in.class("-inputformat", inputFormatProperty, textInputFormat, keyValueInputFormat, nLineInputFormat)
	p.input = in.inputFormat(inputClass)
	p.writesNoPart = in.class("-outputformat", outputFormatProperty, textOutputFormat, nullOutputFormat) == nullOutputFormat
	partitioner := in.class("-partitioner", partitionerProperty, hashPartitioner, keyFieldPartitioner)

	p.mapped = in.planMapper(p, inputClass)
	if p.output.omitsValue = p.mapped.lacksValue; in.number(spec.ReducersProperty, 1) != 0 {
		in.planShuffle(p, partitioner)
		in.planReducers(p)
	}
	if !p.output.omitsKey && !p.output.omitsValue {
		p.output.separator = in.separator("mapreduce.output.textoutputformat.separator")
	}
	return p
}

func (in *interpreter) inputFormat(class string) inputFormat {
	f := inputFormat{
		isKeyValue:   class == keyValueInputFormat,
		keySeparator: byte([]rune(in.get("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t"))[0]),
		skipFrom:     in.number("mapreduce.input.linerecordreader.line.maxlength", math.MaxInt32),
	}
	if delimiter := in.get("textinputformat.record.delimiter", ""); delimiter != "" && class == textInputFormat {
		f.delimiter = []byte(delimiter)
	}
	return f
}

func (in *interpreter) planMapper(p *plan, inputClass string) (mapped mapOutput) {
	isText := inputClass == textInputFormat
	if s := in.script(mapperRole, "map"); s != nil {
		if !s.input.omitsValue && in.isOn("stream.map.input.ignoreKey", isText) {
			s.input = writing{omitsKey: true}
		}
		p.mapper = s
		return mapOutput{lacksValue: s.output.keyFields == 0}
	}
	if in.class("-mapper", mapperRole.classProperty, identityMapper, fieldSelectionClass) == identityMapper {
		p.mapper = identity{}
		return mapOutput{hasOffsetKey: !p.input.isKeyValue}
	}
	selection := in.fieldSelection("map")
	selection.readsKey, p.mapper = !isText, selection
	return mapOutput{}
}

func (in *interpreter) planShuffle(p *plan, partitioner string) {
	separator := in.separator("mapreduce.map.output.key.field.separator")
	if p.hash = hashText; p.mapped.hasOffsetKey {
		p.hash, p.order.fields = hashOffset, []keyField{{firstField: 1, firstByte: 1, isNumeric: true}}
	}
	if partitioner == keyFieldPartitioner {
		fields := &keyFields{separator: separator}
		if !in.has("num.key.fields.for.partition") {
			fields.fields = in.keyFields("mapreduce.partition.keypartitioner.options")
		} else if n := in.number("num.key.fields.for.partition", 0); n > 0 {
			fields.fields = []keyField{{firstField: 1, firstByte: 1, lastField: int(min(n, math.MaxInt32))}}
		}
		p.hash = fields.hash
	}
	if in.class("property "+comparatorProperty, comparatorProperty, textComparator, keyFieldComparator, newKeyFieldComparator) != textComparator {
		p.order = keyFields{separator, in.keyFields("mapreduce.partition.keycomparator.options")}
	}

	declared := in.word(outputKeyProperty, longClass)
	if in.has(reducerRole.commandProperty) {
		declared = textClass
	}
	if p.mapped.hasOffsetKey && (in.word(mapKeyProperty, declared) != longClass || in.has(comparatorProperty)) {
		in.refuse("without a -mapper command the keys are the lines' offsets, and as in Hadoop they cannot pass for text; use -mapper cat, or -inputformat KeyValueTextInputFormat")
	}
}

func (in *interpreter) planReducers(p *plan) {
	p.reducer = in.reducer(reducerRole, p.mapped)
	switch r := p.reducer.(type) {
	case *script:
		p.output.omitsValue = r.output.keyFields == 0
	case *fieldSelection:
		p.output.omitsKey, p.output.omitsValue = r.key.isEmpty(), r.value.isEmpty()
	}
	if in.has(combinerRole.commandProperty) || in.has(combinerRole.classProperty) {
		p.combiner = in.reducer(combinerRole, p.mapped)
	}
	if s, isScript := p.combiner.(*script); isScript && (s.output.keyFields == 0) != p.mapped.lacksValue {
		in.refuse("a combiner's output is read as the reducer's is, so stream.map.output and stream.reduce.output must be the same")
	}
}

func (in *interpreter) reducer(r role, mapped mapOutput) reducer {
	if s := in.script(r, "reduce"); s != nil {
		if mapped.lacksValue && !s.input.omitsValue {
			// This is how Java prints a NullWritable.
			s.input = writing{omitsValue: true, separator: append(s.input.separator, "(null)"...)}
		}
		return s
	}
	switch class := in.class("-"+r.name, r.classProperty, identityReducer, fieldSelectionClass, aggregateReducer, aggregateCombiner); class {
	case fieldSelectionClass:
		return in.fieldSelection("reduce")
	case aggregateReducer, aggregateCombiner:
		return aggregate{isCombiner: class == aggregateCombiner}
	}
	return identity{}
}

// script returns nil if the role has no command. side is "map" or "reduce".
func (in *interpreter) script(r role, side string) *script {
	if !in.has(r.commandProperty) {
		return nil
	}
	command, err := url.QueryUnescape(in.properties[r.commandProperty])
	s := &script{
		role: r.name, words: splitCommand(command),
		input:          writing{separator: in.separator("stream." + side + ".input.field.separator")},
		output:         reading{in.separator("stream." + side + ".output.field.separator"), int(max(1, in.number("stream.num."+side+".output.key.fields", 1)))},
		reporterPrefix: in.get("stream.stderr.reporter.prefix", "reporter:"),
		mustSucceed:    in.isOn("stream.non.zero.exit.is.failure", true),
	}
	if err != nil || len(s.words) == 0 {
		in.refuse("-%s needs a command", r.name)
	}
	if in.isKeyOnly("stream." + side + ".input") {
		s.input = writing{omitsValue: true}
	}
	if in.isKeyOnly("stream." + side + ".output") {
		s.output.keyFields = 0
	}
	return s
}

func (in *interpreter) isKeyOnly(property string) bool {
	encoding := strings.ToLower(in.word(property, "text"))
	if encoding != "text" && encoding != "keyonlytext" {
		in.refuse("-io %s (property %s) is not supported; there are text and keyonlytext", encoding, property)
	}
	return encoding == "keyonlytext"
}

func (in *interpreter) keyFields(property string) []keyField {
	fields, ignored, err := parseKeyFields(in.get(property, ""))
	if err != nil {
		in.refuse("property %s: %v", property, err)
	}
	if len(ignored) > 0 {
		in.notice("As in Hadoop, %s has no effect in %s, which takes -k, -n, -r and -nr.", strings.Join(ignored, " "), property)
	}
	return fields
}

func (in *interpreter) fieldSelection(side string) *fieldSelection {
	property := "mapreduce.fieldsel." + side + ".output.key.value.fields.spec"
	selection, err := newFieldSelection(in.get("mapreduce.fieldsel.data.field.separator", "\t"), in.get(property, "0-:"))
	if err != nil {
		in.refuse("field selection by %s: %v", property, err)
		return &fieldSelection{}
	}
	return selection
}
