package integration

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/integration/s3server"
	"github.com/mrnode/mrnode/node/launch"
)

// oddBucket serves keys that S3 allows and SeaweedFS does not, two to a page.
// Like S3, it insists on its own region.
type oddBucket tree

const oddRegion = "eu-north-1"

func (b oddBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	signature := r.Header.Get("Authorization")
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	content, exists := b[key]
	switch {
	case !strings.Contains(signature, oddRegion):
		w.Header().Set("X-Amz-Bucket-Region", oddRegion)
		w.WriteHeader(http.StatusMovedPermanently)
	case bucket != "odd":
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s</Message></Error>", signature)
	case r.URL.Query().Has("list-type"):
		b.list(w, r.URL.Query())
	case exists:
		w.Header().Set("ETag", tagOf(content))
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(content))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func tagOf(content string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))) }

func (b oddBucket) list(w http.ResponseWriter, query url.Values) {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(b)) {
		rest, isBelow := strings.CutPrefix(key, query.Get("prefix"))
		if folder, _, isDeeper := strings.Cut(rest, "/"); isBelow && isDeeper && query.Has("delimiter") {
			items = append(items, fmt.Sprintf("<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", url.QueryEscape(query.Get("prefix")+folder+"/")))
		} else if isBelow {
			items = append(items, fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag></Contents>", url.QueryEscape(key), len(b[key]), tagOf(b[key])))
		}
	}
	token := query.Get("continuation-token")
	items = slices.Compact(items)[len(token):]
	fmt.Fprintf(w, "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>%t</IsTruncated><NextContinuationToken>%sxx</NextContinuationToken>%s</ListBucketResult>",
		len(items) > 2, token, strings.Join(items[:min(2, len(items))], ""))
}

func TestKeysInS3AreAnyText(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(oddBucket{
		"in": "top\n", "in/": "", "in/a": "a\n", "in/a/b": "b\n", "in/../../up": "up\n", "in//twice": "twice\n", "in/./dot": "dot\n",
		"in/empty/": "", "in/full/": "full\n", "in/_hidden": "hidden\n", "in/é +%2F?#&<": "signs\n", "in/[x]": "brackets\n", "input": "beside\n",
	})
	defer server.Close()
	c := launchCluster(t, launch.Options{Env: s3server.NoKeys(server.URL)}, 1)
	user := c.via(0).withEnv(s3server.Env(server.URL)...)

	for i, each := range [][2]string{
		{"s3://odd/in", "a b brackets dot full signs top twice up"},
		{"s3a://odd/in/", "a b brackets dot full signs twice up"},
		{"s3://odd/in/[x]", "brackets"},
		{"s3://odd/in/a*", "a b"},
		{"s3://odd/i?/*/{twice,dot,../up}", "dot twice up"},
		{"s3://odd/{in/full,inp*}", "beside full"},
		{"s3://odd/in/*", "a b brackets dot full signs twice up"},
		{"s3://odd/in/_hidden", "hidden"},
	} {
		output := fmt.Sprint("/out", i)
		user.ok("run", "sort", each[0], output)
		requireEqual(t, each[0], strings.Join(strings.Fields(user.parts(output)), " "), each[1])
	}

	user.ok("fs", "mkdir", "-p", "/deep/er")
	refused := user.run("fs", "cp", "s3://odd/in/", "/deep/er/copy")
	for _, key := range []string{"in/../../up", "in//twice", "in/./dot", "in/full/", "in/a"} {
		if refused.status != 1 || !strings.Contains(refused.stderr, "s3://odd/"+key+" is not copied") {
			t.Errorf("status %d, and nothing about %s in %s", refused.status, key, refused.stderr)
		}
	}
	user.ok("fs", "cp", "s3://odd/in/../../up", "/deep/named")
	user.ok("fs", "get", "/deep", "got")
	requireTree(t, c.local("got"), tree{
		"er/copy/a/b": "b\n", "er/copy/empty/": "", "er/copy/_hidden": "hidden\n", "er/copy/é +%2F?#&<": "signs\n", "er/copy/[x]": "brackets\n", "named": "up\n",
	})

	user.fails(1, "input s3://odd/none* does not exist", "run", "sort", "s3://odd/none*", "/no")
	user.fails(2, `".."`, "run", "sort", "s3://odd/in", "s3://odd/a/../b")
	user.fails(1, "is an object", "run", "sort", "/out0", "s3://odd/input")
	user.fails(1, "whole bucket", "run", "--overwrite", "sort", "/out0", "s3://odd/")
	keyless := c.via(0).withEnv(s3server.NoKeys(server.URL)...)
	keyless.fails(1, "neither the command nor the node has AWS credentials", "run", "sort", "s3://odd/in", "/no")
	keyless.fails(1, "there are no AWS credentials", "run", "--local", "sort", "s3://odd/in", "no")
	for want, input := range map[string]string{"AccessDenied": "s3://closed/in", "credentials in BUCKET": "s3a://" + s3server.KeyID + ":x@odd/in"} {
		if got := user.run("run", "sort", input, "/no").stderr; !strings.Contains(got, want) || strings.Contains(got, s3server.KeyID) {
			t.Errorf("got %q; want %q, and no key", got, want)
		}
	}
}
