package streaming

import (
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

// class returns which of the known classes a property names. The first is the default.
func (in *interpreter) class(option, property string, known ...string) string {
	class := in.word(property, known[0])
	if !slices.Contains(known, class) {
		in.refuse("%s: the Java class %s is not supported; there are %s", option, class, strings.Join(known, ", "))
	}
	return class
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
