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
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
)

// The Java classes that a job may name.
const (
	mapredPackage  = "org.apache.hadoop.mapred."
	libraryPackage = mapredPackage + "lib."

	textInputFormat     = mapredPackage + "TextInputFormat"
	keyValueInputFormat = mapredPackage + "KeyValueTextInputFormat"
	nLineInputFormat    = libraryPackage + "NLineInputFormat"
	textOutputFormat    = mapredPackage + "TextOutputFormat"
	nullOutputFormat    = libraryPackage + "NullOutputFormat"

	identityMapper      = libraryPackage + "IdentityMapper"
	identityReducer     = libraryPackage + "IdentityReducer"
	fieldSelectionClass = libraryPackage + "FieldSelectionMapReduce"
	aggregateReducer    = libraryPackage + "aggregate.ValueAggregatorReducer"
	aggregateCombiner   = libraryPackage + "aggregate.ValueAggregatorCombiner"

	hashPartitioner       = libraryPackage + "HashPartitioner"
	keyFieldPartitioner   = libraryPackage + "KeyFieldBasedPartitioner"
	keyFieldComparator    = libraryPackage + "KeyFieldBasedComparator"
	newKeyFieldComparator = "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator"
	textComparator        = "org.apache.hadoop.io.Text$Comparator"

	textClass = "org.apache.hadoop.io.Text"
	longClass = "org.apache.hadoop.io.LongWritable"
	nullClass = "org.apache.hadoop.io.NullWritable"
)

const (
	comparatorProperty = "mapreduce.job.output.key.comparator.class"
	mapKeyProperty     = "mapreduce.map.output.key.class"
	outputKeyProperty  = "mapreduce.job.output.key.class"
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

	// A map-only job has no reducer.
	combiner, reducer reducer
	hash              keyHash
	order             keyFields

	output writing
	// isLazy leaves out an empty part, and writesNoPart all of them.
	isLazy, writesNoPart bool
}

// mapOutput is what a mapper's records hold.
type mapOutput struct{ hasOffsetKey, lacksValue bool }

func (in *interpreter) makePlan() *plan {
	p := &plan{properties: in.properties, isLazy: in.has(lazyOutputProperty)}
	in.refuseWhatIsMissing()
	inputClass := in.class("-inputformat", inputFormatProperty, textInputFormat, keyValueInputFormat, nLineInputFormat)
	p.input = in.inputFormat(inputClass)
	p.writesNoPart = in.class("-outputformat", outputFormatProperty, textOutputFormat, nullOutputFormat) == nullOutputFormat
	partitioner := in.class("-partitioner", partitionerProperty, hashPartitioner, keyFieldPartitioner)

	mapped := in.planMapper(p, inputClass)
	if p.output.omitsValue = mapped.lacksValue; in.number(spec.ReducersProperty, 1) != 0 {
		in.planShuffle(p, partitioner, mapped)
		in.planReducers(p, mapped)
	}
	if !p.output.omitsKey && !p.output.omitsValue {
		p.output.separator = in.separator("mapreduce.output.textoutputformat.separator")
	}
	return p
}

// class returns which of the known classes a property names. The first is the default.
func (in *interpreter) class(option, property string, known ...string) string {
	class := in.word(property, known[0])
	if !slices.Contains(known, class) {
		in.refuse("%s: the Java class %s is not supported; there are %s", option, class, strings.Join(known, ", "))
	}
	return class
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

func (in *interpreter) planShuffle(p *plan, partitioner string, mapped mapOutput) {
	separator := in.separator("mapreduce.map.output.key.field.separator")
	if p.hash = hashText; mapped.hasOffsetKey {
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
	if mapped.hasOffsetKey && (in.word(mapKeyProperty, declared) != longClass || in.has(comparatorProperty)) {
		in.refuse("without a -mapper command the keys are the lines' offsets, and as in Hadoop they cannot pass for text; use -mapper cat, or -inputformat KeyValueTextInputFormat")
	}
}

func (in *interpreter) planReducers(p *plan, mapped mapOutput) {
	p.reducer = in.reducer(reducerRole, mapped)
	switch r := p.reducer.(type) {
	case *script:
		p.output.omitsValue = r.output.keyFields == 0
	case *fieldSelection:
		p.output.omitsKey, p.output.omitsValue = r.key.isEmpty(), r.value.isEmpty()
	}
	if in.has(combinerRole.commandProperty) || in.has(combinerRole.classProperty) {
		p.combiner = in.reducer(combinerRole, mapped)
	}
	if s, isScript := p.combiner.(*script); isScript && (s.output.keyFields == 0) != mapped.lacksValue {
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

// refuseWhatIsMissing looks for properties that would change the result in a way that we lack.
func (in *interpreter) refuseWhatIsMissing() {
	for _, property := range []string{
		"mapreduce.map.failures.maxpercent", "mapreduce.reduce.failures.maxpercent", "mapreduce.map.skip.maxrecords", "mapreduce.reduce.skip.maxgroups",
	} {
		if in.number(property, 0) != 0 {
			in.refuse("property %s is not supported: a job here succeeds only with all of its input; remove it, and let the script pass over bad records", property)
		}
	}
	for codec := range strings.SplitSeq(in.get("io.compression.codecs", ""), ",") {
		if codec = strings.TrimSpace(codec); codec != "" && !spec.IsCodecClass(codec) {
			in.refuse("property io.compression.codecs: the Java class %s is not supported", codec)
		}
	}
	for _, property := range sortedKeys(in.properties) {
		switch property {
		case inputFormatProperty, outputFormatProperty, partitionerProperty, comparatorProperty,
			mapperRole.classProperty, combinerRole.classProperty, reducerRole.classProperty:
		case mapKeyProperty, outputKeyProperty, "mapreduce.map.output.value.class", "mapreduce.job.output.value.class":
			in.class("property "+property, property, textClass, longClass, nullClass)
		default:
			// A script's own properties may have any name.
			family, _, _ := strings.Cut(property, ".")
			if strings.HasSuffix(property, ".class") && slices.Contains([]string{"mapred", "mapreduce", "stream"}, family) && !strings.HasPrefix(property, environmentPrefix) {
				in.refuse("property %s: the Java class %s is not supported", property, in.word(property, ""))
			}
		}
	}
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }
