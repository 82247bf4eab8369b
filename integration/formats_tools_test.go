//go:build tools

package integration

import "testing"

func TestToolSparkAndDuckDBShareOurFiles(t *testing.T) {
	t.Parallel()
	job, err := buildFormatJob()
	check(t, err)
	s := shell{t: t, dir: t.TempDir()}.withEnv("SPARK_LOCAL_IP=127.0.0.1")
	text, totals := salesCSV(50_000)
	writeTree(t, s.dir, tree{"sales.csv": text})
	s.runJob("run", "--local", job, "sales.csv", "ours-parquet", "--write", "parquet")
	for _, codec := range []string{"gzip", "zstd", "bzip2", "deflate", "hadoop-snappy"} {
		s.runJob("run", "--local", job, "sales.csv", "ours-"+codec, "--write", "json", "--compress", codec)
	}
	requireEqual(t, "their totals", s.tool("python", clientScript(t, "share_formats.py")), totals)
	for input, format := range map[string]string{"duckdb.parquet": "parquet", "spark-parquet": "parquet", "spark-snappy": "json"} {
		s.runJob("run", "--local", job, input, input+"-totals", "--read", format, "--split-size", "100KiB", "--reducers", "1")
		requireEqual(t, "our totals of "+input, localParts(t, s.dir+"/"+input+"-totals"), totals)
	}
}
