// Prints what Hadoop's own classes answer to seeded questions, for hadoop_test.go:
//
//   java -cp 'JARS/*' Answers.java 300 | gzip -9n > answers.txt.gz
//
// JARS has hadoop-client-api and hadoop-client-runtime 3.4.2, and what they need.
// A line is a kind, a question and an answer, as hexadecimal fields between spaces.

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.nio.file.Files;
import java.util.*;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapred.*;
import org.apache.hadoop.mapred.lib.*;
import org.apache.hadoop.mapred.lib.aggregate.*;

@SuppressWarnings({"unchecked", "rawtypes"})
public class Answers {
  static final Random random = new Random(1);
  // Strings here hold one byte in each character.
  static final String[] ODD = {"a", "b", "\0", "\1", "\2", "\u00c3\u00a9", "\u00f0\u009f\u0098\u0080", "\u00ef\u00bf\u00a0", "\u00ff", "\u00e2\u0082",
      "\u00ed\u00a0\u0080", "\u00ed\u00a0", "\u00f0\u009f\u0098", "\u00f4\u0090", "\u00e0\u0080", "\u0080", "\t", "\t", ".", "::", ","};

  static String pick(String... choices) { return choices[random.nextInt(choices.length)]; }

  static String some(int most, String... pieces) {
    StringBuilder text = new StringBuilder();
    for (int n = random.nextInt(most + 1); n > 0; n--) text.append(pick(pieces));
    return text.toString();
  }

  static Text text(String bytes) { return new Text(bytes.getBytes(ISO_8859_1)); }

  static String bytes(Object value) {
    return value == null ? "" : new String(value instanceof Text t ? t.copyBytes() : value.toString().getBytes(UTF_8), ISO_8859_1);
  }

  static byte[] serialized(String key) {
    return Arrays.copyOf(WritableUtils.toByteArray(text(key)), WritableUtils.getVIntSize(key.length()) + key.length());
  }

  static void print(String kind, Object... fields) {
    StringBuilder line = new StringBuilder(kind);
    for (Object field : fields) line.append(' ').append(HexFormat.of().formatHex(field.toString().getBytes(ISO_8859_1)));
    System.out.println(line);
  }

  static String keySpec(String flags) {
    int first = 1 + random.nextInt(3);
    return pick("-k", "-k ") + first + pick("", "", ".1", ".2") + flags + pick("", "," + first, "," + first, "," + (first + 1), "," + (first + 1) + ".2");
  }

  static String number() {
    if (random.nextBoolean()) return pick("", "", "-") + some(1, "0") + pick("7", "70");
    return pick("", "-") + some(2, "0") + pick("0", "1", "9") + some(3, "0", "1", "9", "1".repeat(70)) + pick("", "." + pick("0", "5") + some(3, "0", "5"));
  }

  static void partition() {
    JobConf job = new JobConf(false);
    String separator = pick("\t", ".", "::"), options = pick("", "-n", keySpec(""), keySpec("") + " " + keySpec("r")), key = some(9, ODD);
    job.set("mapreduce.map.output.key.field.separator", separator);
    job.set("mapreduce.partition.keypartitioner.options", options);
    KeyFieldBasedPartitioner byFields = new KeyFieldBasedPartitioner();
    byFields.configure(job);
    long offset = random.nextLong() >>> (1 + random.nextInt(60));
    print("partition", separator, options, key, offset, byFields.getPartition(text(key), null, 9973) + " "
        + new HashPartitioner().getPartition(text(key), null, 9973) + " " + new HashPartitioner().getPartition(new LongWritable(offset), null, 9973));
  }

  static void compare() {
    boolean isNumeric = random.nextBoolean();
    String separator = isNumeric ? "\t" : pick("\t", ".", "::");
    String options = isNumeric ? pick("-n", "-nr", "-k2,2n", "-k2,2nr -k1,1", "-n -k1,1r -k2,2", "-r -k2n,2", "-rn")
        : pick("-r", keySpec(""), keySpec("r"), "-r " + keySpec("") + " " + keySpec(""));
    JobConf job = new JobConf(false);
    job.set("mapreduce.map.output.key.field.separator", separator);
    job.set("mapreduce.partition.keycomparator.options", options);
    KeyFieldBasedComparator comparator = new KeyFieldBasedComparator();
    comparator.configure(job);
    String shared = some(4, ODD), first = number();
    String a = isNumeric ? first + "\t" + number() : shared + some(6, ODD), b = isNumeric ? pick(first, number()) + "\t" + number() : shared + some(6, ODD);
    // After equal numbers, Hadoop reads on erratically.
    if (options.matches("-nr?") && new BigDecimal(first).compareTo(new BigDecimal(b.split("\t")[0])) == 0) return;
    byte[] x = serialized(a), y = serialized(b);
    int order = Integer.signum(comparator.compare(x, 0, x.length, y, 0, y.length));
    // Ties and keys that both lack a field have no defined order.
    if (order != 0 && order == -Integer.signum(comparator.compare(y, 0, y.length, x, 0, x.length))) print("compare", separator, options, a, b, order);
  }

  static void select() throws Exception {
    String separator = pick("\t", ",", "::", "\\.", "[,.]", "|", "\t+"), spec = pick("0-:", "2,0:1,3-", "1-2:", ":1-", "-1,7:0,2-", "0"), line = some(9, ODD), value = some(3, ODD);
    // Java would cut a character in half.
    if (separator.equals("|")) { line = some(5, "a", "b", "|"); value = "c"; }
    JobConf job = new JobConf(false);
    job.set("mapreduce.fieldsel.data.field.separator", separator);
    job.set("mapreduce.fieldsel.reduce.output.key.value.fields.spec", spec);
    FieldSelectionMapReduce selection = new FieldSelectionMapReduce();
    selection.configure(job);
    String key = line, rest = value;
    selection.reduce(text(key), List.of(text(rest)).iterator(), (k, v) -> print("select", separator, spec, key, rest, bytes(k) + "=" + bytes(v)), null);
  }

  static void aggregate() throws Exception {
    String function = pick("LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum", "DoubleValueSum", "StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram");
    List<String> values = new ArrayList<>();
    for (int n = 1 + random.nextInt(6); n > 0; n--) {
      values.add(function.startsWith("Long") ? pick("" + random.nextLong(), "+5", "-0", "007", "" + random.nextInt(), "" + random.nextInt(), pick("1", " 1", "1.0", "", "9223372036854775808"))
          : function.startsWith("Double") ? pick("" + random.nextGaussian() * Math.pow(10, random.nextInt(24) - 12), "" + random.nextInt(9), "" + random.nextFloat(),
              pick("1e7", ".001", "-0.0", " 2.5 ", "1d", "2F", "5.", "0x1p3", "1e-4", pick("NaN", "Infinity", "inf", "1e999", "1_0", "", "4.9E-324")))
          : function.equals("ValueHistogram") ? pick("a", "b", "c\td\t2", "a\t" + random.nextInt(99), "e\t" + random.nextInt(9), "\u00ff", "\u00fe") : some(2, ODD));
    }
    String[] result = {"fails"};
    try {
      new ValueAggregatorReducer().reduce(new Text(function + ":id"), values.stream().map(Answers::text).iterator(), (k, v) -> result[0] = bytes(v), null);
    } catch (NumberFormatException expected) {
    }
    print("aggregate", function, String.join("\n", values), result[0]);
  }

  static void read(java.nio.file.Path file) throws Exception {
    String delimiter = pick("", "", "", ",", "ab"), content = pick("", "", "\u00ef\u00bb\u00bf") + some(12, "a", "b", "ab", "xyz", "\n", "\r", "\r\n", ",");
    int longest = random.nextInt(4) == 0 ? 4 : Integer.MAX_VALUE, start = random.nextBoolean() ? 0 : random.nextInt(content.length() + 1);
    int length = random.nextInt(content.length() - start + 1) + 1;
    if (start + length > content.length()) return;
    Files.write(file, content.getBytes(ISO_8859_1));
    JobConf job = new JobConf(false);
    job.setInt("mapreduce.input.linerecordreader.line.maxlength", longest);
    // With a longest line, Hadoop can lose its place in a later split.
    if (longest == 4) { start = 0; length = content.length(); }
    LineRecordReader reader = new LineRecordReader(job, new FileSplit(new Path(file.toUri()), start, length, (String[]) null), delimiter.isEmpty() ? null : delimiter.getBytes(UTF_8));
    StringBuilder records = new StringBuilder();
    LongWritable offset = new LongWritable();
    for (Text line = new Text(); reader.next(offset, line); ) records.append(offset + "=" + bytes(line) + ";");
    reader.close();
    print("read", content, delimiter, longest, start, start + length, records);

    int lines = 1 + random.nextInt(3);
    StringBuilder ranges = new StringBuilder();
    for (var split : org.apache.hadoop.mapreduce.lib.input.NLineInputFormat.getSplitsForFile(new Path(file.toUri()).getFileSystem(job).getFileStatus(new Path(file.toUri())), job, lines)) {
      ranges.append(split.getStart() + "-" + (split.getStart() + split.getLength()) + ";");
    }
    print("nline", content, lines, ranges);
  }

  public static void main(String[] args) throws Exception {
    java.nio.file.Path file = Files.createTempFile("answers", ".txt");
    for (int n = Integer.parseInt(args[0]); n > 0; n--) {
      partition();
      compare();
      compare();
      select();
      aggregate();
      read(file);
    }
    Files.delete(file);
    Counters counters = new Counters();
    counters.incrCounter("g".repeat(200), "n".repeat(200), 1);
    for (Counters.Group group : counters) for (Counters.Counter counter : group) print("counter", "g".repeat(200) + "," + "n".repeat(200) + ",1", group.getName() + "," + counter.getName());
  }
}
