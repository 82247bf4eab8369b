//go:build tools

package integration

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mrnode/mrnode/integration/s3server"
)

// bucket is a real server's, seen without mrnode.
type bucket struct {
	*s3server.Server
	t *testing.T
}

func (b bucket) put(prefix string, objects tree) {
	b.t.Helper()
	for name, content := range objects {
		_, err := b.Client.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: new(s3server.Bucket), Key: new(prefix + "/" + name), Body: strings.NewReader(content)})
		check(b.t, err)
	}
}

func (b bucket) read(prefix string) tree {
	b.t.Helper()
	objects := tree{}
	listed, err := b.Client.ListObjectsV2(b.t.Context(), &s3.ListObjectsV2Input{Bucket: new(s3server.Bucket), Prefix: new(prefix + "/")})
	check(b.t, err)
	for _, item := range listed.Contents {
		if strings.HasSuffix(*item.Key, "/") {
			continue
		}
		got, err := b.Client.GetObject(b.t.Context(), &s3.GetObjectInput{Bucket: new(s3server.Bucket), Key: item.Key})
		check(b.t, err)
		content, err := io.ReadAll(got.Body)
		check(b.t, err)
		check(b.t, got.Body.Close())
		objects[strings.TrimPrefix(*item.Key, prefix+"/")] = string(content)
	}
	return objects
}

// download returns a folder with the objects below a prefix.
func (b bucket) download(prefix string) string {
	dir := b.t.TempDir()
	writeTree(b.t, dir, b.read(prefix))
	return dir
}

func (b bucket) parts(prefix string) string { return localParts(b.t, b.download(prefix)) }

// uploads counts the unfinished ones below a prefix.
func (b bucket) uploads(prefix string) (count int) {
	b.t.Helper()
	listed, err := b.Client.ListMultipartUploads(b.t.Context(), &s3.ListMultipartUploadsInput{Bucket: new(s3server.Bucket)})
	check(b.t, err)
	for _, upload := range listed.Uploads {
		if strings.HasPrefix(strings.TrimPrefix(*upload.Key, "/"), prefix+"/") {
			count++
		}
	}
	return count
}

func (b bucket) awaitNoUploads(prefix string) {
	b.t.Helper()
	eventually(b.t, "no upload is left in "+prefix, func() bool { return b.uploads(prefix) == 0 })
}

// through returns the environment of a way to the server on which meddle sees each request.
func (b bucket) through(meddle func(w http.ResponseWriter, r *http.Request, server http.Handler)) []string {
	target, err := url.Parse(b.Endpoint)
	check(b.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, proxy) }))
	b.t.Cleanup(front.Close)
	return s3server.Env(front.URL)
}

func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

// cutBody breaks an answer after some bytes.
type cutBody struct {
	http.ResponseWriter
	left int
}

func (c *cutBody) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		panic(http.ErrAbortHandler)
	}
	return c.ResponseWriter.Write(p)
}
