package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/dustin/go-humanize"

	"github.com/mrnode/mrnode/integration/s3server"
)

// onSmallAndLarge gives a trial a race for each size of text.
func onSmallAndLarge(trial func(ctx context.Context, r race, sizeBytes int64, table io.Writer) error) func(context.Context, *arena, *onCluster, io.Writer) error {
	return func(ctx context.Context, a *arena, m *onCluster, table io.Writer) error {
		for _, sizeBytes := range []int64{1e6, int64(1e9 * a.scale)} {
			input, err := zipfText.file(a.path("data"), sizeBytes, a.seed)
			if err == nil {
				err = trial(ctx, race{arena: a, on: m, input: input}, sizeBytes, table)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// curlFlags come before each of a command's transfers.
var curlFlags = []string{"--silent", "--show-error", "--fail", "--noproxy", "*"}

func noneIdle() []int { return nil }

func synced(run func() error) func() error {
	return func() error {
		defer syscall.Sync()
		return run()
	}
}

func (r race) removeStored(ctx context.Context, name string) error {
	return r.on.command(ctx, "fs", "rm", "-r", "-f", "-skipTrash", name)
}

// raceWebHDFS has curl do what fs put and fs get do.
func raceWebHDFS(ctx context.Context, r race, sizeBytes int64, table io.Writer) error {
	node := netip.MustParseAddrPort(r.on.cluster.Nodes[0].Addr)
	url := fmt.Sprintf("http://%s/webhdfs/v1%s?op=", netip.AddrPortFrom(node.Addr(), node.Port()+2), storedInput)
	curl := func(args ...string) error {
		return execute(ctx, nil, "curl", slices.Concat(curlFlags, []string{"--location", "--oauth2-bearer", r.on.cluster.Token}, args)...)
	}
	empty := func() error { return errors.Join(r.removeStored(ctx, storedInput), readAll(r.input)) }
	size := humanize.Bytes(uint64(sizeBytes))
	err := r.compare(table, "upload "+size,
		runner{name: "fs put", idle: noneIdle, prepare: empty, run: func() error { return r.on.command(ctx, "fs", "put", r.input, storedInput) }},
		runner{name: "WebHDFS", idle: noneIdle, prepare: empty, run: func() error { return curl("--upload-file", r.input, url+"CREATE") }})
	if err != nil {
		return err
	}
	fetched := r.path("output", "fetched")
	err = r.compare(table, "download "+size,
		runner{name: "fs get", idle: noneIdle, prepare: r.on.warm, run: synced(func() error { return r.fetch(ctx) })},
		runner{name: "WebHDFS", idle: noneIdle, prepare: r.on.warm, run: synced(func() error { return curl("--output", fetched, url+"OPEN") })})
	if err != nil {
		return err
	}
	return execute(ctx, nil, "cmp", r.input, fetched)
}

// raceS3 compares a job that does little but read with a download that keeps
// nothing, and a copy with one that keeps it all. The server's CPU is left out.
func raceS3(ctx context.Context, r race, sizeBytes int64, table io.Writer) error {
	dir := r.path("s3")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	server, err := s3server.Start(ctx, r.weed, dir)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	defer server.Kill()
	const key, address = "input", "s3://" + s3server.Bucket + "/input"
	r.on.env = s3server.Env(server.Endpoint)
	defer func() { r.on.env = nil }()
	signed, err := s3.NewPresignClient(server.Client).PresignGetObject(ctx, &s3.GetObjectInput{Bucket: new(s3server.Bucket), Key: new(key)})
	err = errors.Join(err, r.removeStored(ctx, storedInput), r.on.command(ctx, "fs", "put", r.input, storedInput), r.on.command(ctx, "fs", "cp", storedInput, address))
	if err != nil {
		return err
	}
	download := func(target func(offset int64) string) error {
		const rangeBytes = 8 << 20
		args := []string{"--parallel", "--parallel-immediate", "--parallel-max", "8"}
		for offset := int64(0); offset < sizeBytes; offset += rangeBytes {
			args = append(append(args, curlFlags...), "--range", fmt.Sprintf("%d-%d", offset, offset+rangeBytes-1), "--output", target(offset), signed.URL, "--next")
		}
		return execute(ctx, nil, "curl", args[:len(args)-1]...)
	}
	idle, warm := func() []int { return []int{server.Pid()} }, func() error { return readAll(dir) }
	without := func(name string) func() error {
		return func() error { return errors.Join(r.removeStored(ctx, name), warm()) }
	}
	size := humanize.Bytes(uint64(sizeBytes))
	err = r.compare(table, "grep "+size+" in S3",
		runner{name: "curl, 8 ranges", idle: idle, prepare: warm, run: func() error { return download(func(int64) string { return os.DevNull }) }},
		runner{name: "mrnode", idle: idle, prepare: without(storedOutput), run: func() error {
			return r.on.command(ctx, "run", "grep", "--pattern", rareLiteral, address, storedOutput)
		}})
	if err == nil {
		err = r.verifyGrep(ctx)
	}
	if err != nil {
		return err
	}
	err = r.compare(table, "copy "+size+" from S3",
		runner{name: "curl, sync", idle: idle, prepare: warm, run: synced(func() error {
			return download(func(offset int64) string { return r.path("output", fmt.Sprint(offset)) })
		})},
		runner{name: "mrnode", idle: idle, prepare: without(storedInput), run: func() error { return r.on.command(ctx, "fs", "cp", address, storedInput) }})
	if err != nil {
		return err
	}
	return r.verify(ctx)
}

func (r race) verifyGrep(ctx context.Context) error {
	got, err := r.on.output(ctx, "fs", "cat", storedOutput+"/part-*")
	want, _ := outputOf(ctx, nil, "grep", "-F", rareLiteral, r.input) // it also fails if nothing matches
	if err == nil && !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(want))) {
		err = errors.New("the job and grep found different lines")
	}
	return err
}
