package client

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// fakeNode returns a client of a node that has only the methods on mux.
func fakeNode(t *testing.T, mux *rpc.Mux) *Client {
	return &Client{peer: mux.InProcess(t.Context()), hangUp: func() {}}
}

func namesBelow(t *testing.T, dir string) string {
	t.Helper()
	var names []string
	err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		names = append(names, strings.TrimPrefix(path, dir))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(names[1:], " ")
}

func TestGetRefusesNamesThatLeaveTheTarget(t *testing.T) {
	var mux rpc.Mux
	api.List.Handle(&mux, func(_ context.Context, _ api.ListRequest, stream *rpc.Stream) error {
		return rpc.Send(stream, []api.File{{Path: "/d/../up"}, {Path: "/other"}, {Path: "/d/../dir", IsDir: true}, {Path: "/d/fine"}})
	})
	dir := t.TempDir()
	err := fakeNode(t, &mux).Get(t.Context(), []FileInfo{{Path: "/d", IsDir: true}}, dir+"/out", GetOptions{})
	if !errors.Is(err, errUnsafeName) || strings.Count(err.Error(), "\n") != 2 {
		t.Errorf("want three refusals, got %v", err)
	}
	if names := namesBelow(t, dir); names != "/out /out/fine" {
		t.Errorf("wrote %s", names)
	}
}

func TestABrokenGetKeepsTheOldFile(t *testing.T) {
	var mux rpc.Mux
	api.Read.Handle(&mux, func(_ context.Context, request api.ReadRequest, stream *rpc.Stream) error {
		_ = rpc.Send(stream, api.Opened{File: api.File{Path: request.Path, Size: 10}, Version: api.Version{Size: 10}})
		if request.Offset == 0 {
			_, _ = stream.Write([]byte("half"))
		}
		return stream.Close()
	})
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/f", []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := fakeNode(t, &mux).Get(t.Context(), []FileInfo{{Path: "/f"}}, dir, GetOptions{Overwrite: true})
	if content, _ := os.ReadFile(dir + "/f"); !errors.Is(err, ErrNoCluster) || string(content) != "old" || namesBelow(t, dir) != "/f" {
		t.Errorf("error %v, content %q, files %s", err, content, namesBelow(t, dir))
	}
}

func TestAFailingSourceNeverEndsAnUploadCleanly(t *testing.T) {
	var mux rpc.Mux
	received := make(chan error, 1)
	api.Put.Handle(&mux, func(_ context.Context, _ api.PutRequest, stream *rpc.Stream) error {
		_ = rpc.Send(stream, rpc.Empty{})
		_, err := io.ReadAll(stream)
		received <- err
		return err
	})
	source := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := fakeNode(t, &mux).Upload(t.Context(), "/f", source, PutOptions{}); err == nil || errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("the client got %v", err)
	}
	if err := <-received; !errors.Is(err, rpc.ErrLost) {
		t.Errorf("the node got %v", err)
	}
}
