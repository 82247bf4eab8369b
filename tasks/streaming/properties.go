package streaming

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Hadoop's own client turns each option into a property, and so does ours.
const (
	inputFormatProperty  = "mapred.input.format.class"
	outputFormatProperty = "mapred.output.format.class"
	partitionerProperty  = "mapred.partitioner.class"
	lazyOutputProperty   = "mapreduce.output.lazyoutputformat.outputformat"
	fileSystemProperty   = "fs.defaultFS"
	userProperty         = "mapreduce.job.user.name"
	// environmentPrefix and a name hold what -cmdenv gave for that variable.
	environmentPrefix = "stream.addenvironment."
)

// defaults are Hadoop's. Scripts see them in their environment.
var defaults = properties{
	spec.ReducersProperty: "1",
	"mapreduce.job.maps":  "2",
	"mapreduce.job.name":  "streaming",
	inputFormatProperty:   textInputFormat,
	outputFormatProperty:  textOutputFormat,

	"mapreduce.job.queuename":                             "default",
	"mapreduce.output.fileoutputformat.compress":          "false",
	"mapreduce.input.lineinputformat.linespermap":         "1",
	"mapreduce.input.fileinputformat.split.minsize":       "0",
	"stream.non.zero.exit.is.failure":                     "true",
	"mapreduce.fileoutputcommitter.marksuccessfuljobs":    "true",
	"mapreduce.input.fileinputformat.input.dir.recursive": "false",
}

// properties are a job's, by their new names.
type properties map[string]string

// set takes old names too. An empty value brings the default back.
func (p properties) set(name, value string) {
	name = spec.FindProperty(strings.TrimSpace(name)).Name
	if p[name] = cmp.Or(value, defaults[name]); p[name] == "" {
		delete(p, name)
	}
}

func (p properties) has(name string) bool { return p[name] != "" }

// get returns a value with its references expanded, or else usual.
func (p properties) get(name, usual string) string { return cmp.Or(p.expand(p[name]), usual) }

var reference = regexp.MustCompile(`\$\{[^{}$ ]+\}`)

// expand replaces ${property}, ${env.NAME} and ${env.NAME:-default}. As in
// Hadoop, it stops at the first that is unknown, and after 20.
func (p properties) expand(text string) string {
	for range 20 {
		place := reference.FindStringIndex(text)
		if place == nil {
			break
		}
		value, isKnown := p.lookUp(text[place[0]+2 : place[1]-1])
		if !isKnown || strings.Contains(value, text[place[0]:place[1]]) {
			break
		}
		text = text[:place[0]] + value + text[place[1]:]
	}
	return text
}

func (p properties) lookUp(name string) (value string, isKnown bool) {
	variable, isVariable := strings.CutPrefix(name, "env.")
	if !isVariable {
		if name == "user.name" {
			name = userProperty
		}
		value, isKnown = p[spec.FindProperty(name).Name]
		return value, isKnown
	}
	variable, usual, hasDefault := strings.Cut(variable, "-")
	variable, emptyIsUnset := strings.CutSuffix(variable, ":")
	if value, isKnown = os.LookupEnv(variable); hasDefault && (!isKnown || emptyIsUnset && value == "") {
		return usual, true
	}
	return value, isKnown
}

// readFile takes the properties of a file for -conf.
func (p properties) readFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("-conf: %w", err)
	}
	var file struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name           string `xml:"name"`
			Value          string `xml:"value"`
			NameAttribute  string `xml:"name,attr"`
			ValueAttribute string `xml:"value,attr"`
		} `xml:"property"`
		Includes []struct{} `xml:"include"`
	}
	if err := xml.Unmarshal(content, &file); err != nil {
		return fmt.Errorf("-conf %s: %w", path, err)
	}
	if len(file.Includes) > 0 {
		return fmt.Errorf("-conf %s: xi:include is not supported; give each file its own -conf", path)
	}
	for _, property := range file.Properties {
		p.set(cmp.Or(property.Name, property.NameAttribute), cmp.Or(property.Value, property.ValueAttribute))
	}
	return nil
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }

// encode is for Request.Args.
func (p properties) encode() []string {
	var args []string
	for _, name := range sortedKeys(p) {
		args = append(args, name, p[name])
	}
	return args
}

func decodeProperties(args []string) properties {
	p := properties{}
	for ; len(args) >= 2; args = args[2:] {
		p[args[0]] = args[1]
	}
	return p
}

// interpreter reads typed values. It keeps the first mistake, and any notices for the user.
type interpreter struct {
	properties
	err     error
	notices []string
}

func (in *interpreter) refuse(format string, args ...any) {
	if in.err == nil {
		in.err = fmt.Errorf(format, args...)
	}
}

func (in *interpreter) notice(format string, args ...any) {
	in.notices = append(in.notices, fmt.Sprintf(format, args...))
}

func (in *interpreter) word(name, usual string) string { return strings.TrimSpace(in.get(name, usual)) }

func (in *interpreter) separator(name string) []byte { return []byte(in.get(name, "\t")) }

func (in *interpreter) number(name string, usual int64) int64 {
	text := in.word(name, "")
	if text == "" {
		return usual
	}
	digits, base := text, 10
	if hex, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		digits, base = hex, 16
	}
	n, err := strconv.ParseInt(digits, base, 64)
	if err != nil {
		in.refuse("property %s needs a whole number, not %q", name, text)
	}
	return n
}

func (in *interpreter) isOn(name string, usual bool) bool {
	switch text := in.word(name, ""); strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		in.notice("Property %s is %q, which is neither true nor false; as in Hadoop, it stays %t.", name, text, usual)
	}
	return usual
}
