package main

// A workload is one job on one input.
type workload struct {
	name      string
	job       string   // a built-in's name, which the peers' scripts know too
	flags     []string // of `mrnode run`
	data      dataset
	sizeBytes int64
	unscaled  bool // the size is the point, so --scale leaves it alone
	ordered   bool // the output must be in byte order across its parts
}

var workloads = []workload{
	{name: "wordcount", job: "wordcount", data: zipfText, sizeBytes: 1e9},
	{name: "sort", job: "sort", data: randomLines, sizeBytes: 2e9, ordered: true},
	{name: "grep", job: "grep", flags: []string{"--pattern", rareLiteral}, data: zipfText, sizeBytes: 1e9},
	{name: "sum", job: "sum", flags: []string{"--key", "customer", "--value", "amount"}, data: sales, sizeBytes: 1e9},
	{name: "tiny", job: "wordcount", data: zipfText, sizeBytes: 5e3, unscaled: true},
}
