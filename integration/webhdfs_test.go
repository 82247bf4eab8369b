package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

// httpAddr returns the i-th node's default address for HTTP.
func (c *cluster) httpAddr(i int) string {
	addr := netip.MustParseAddrPort(c.Nodes[i].Addr)
	return netip.AddrPortFrom(addr.Addr(), addr.Port()+2).String()
}

// rest speaks WebHDFS, and follows its redirects.
type rest struct {
	t           *testing.T
	addr, token string
}

func (r rest) send(method, target, body string) (status int, answer string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.addr+"/webhdfs/v1"+target+"&delegation="+r.token, strings.NewReader(body))
	check(r.t, err)
	response, err := http.DefaultClient.Do(request)
	check(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(r.t, err)
	return response.StatusCode, string(text)
}

func TestWebHDFSAnswersAsHadoopDoes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	r := rest{t, c.httpAddr(0), c.Token}
	const yes, no, odd = `{"boolean":true}`, `{"boolean":false}`, "/d/a+b;c=é%20%25"
	large := noise(300 << 10)
	for _, step := range []struct {
		method, target, body string
		status               int
		contains             string
	}{
		{"PUT", "/d/f?op=CREATE&permission=640&replication=2&blocksize=65536&user.name=ann", large, 201, ""},
		{"PUT", "/d/f?op=CREATE", "other", 403, "FileAlreadyExistsException"},
		{"PUT", "/d/f/g?op=CREATE", "", 403, "ParentNotDirectoryException"},
		{"PUT", "/d/g?op=CREATE&overwrite=maybe", "", 400, `parameter \"overwrite\"`},
		{"PUT", "/d/g?op=CREATE&blocksize=1152921504606846976", "x", 400, "at most 1 TiB"},
		{"POST", "/d/f?op=append&overwrite=True", "end", 200, ""},
		{"POST", "/d/absent?op=APPEND", "end", 404, "FileNotFoundException"},
		{"GET", "/d/f?op=OPEN", "", 200, large + "end"},
		{"GET", "/d/f?op=OPEN&offset=307199&length=3&noredirect=true", "", 200, `offset=307199"}`},
		{"GET", "/d/f?op=OPEN&offset=999999", "", 400, "out of the range"},
		{"GET", "/d?op=OPEN", "", 404, "not a file"},
		{"GET", "/d/f?op=GETFILESTATUS", "", 200, `"pathSuffix":"","type":"FILE","length":307203,"owner":"ann","group":"supergroup","permission":"640"`},
		{"GET", "/d/f?op=GETFILEBLOCKLOCATIONS&offset=65536&length=1", "", 200, `[{"offset":65536,"length":65536,"corrupt":false,"hosts":["127.0.0.1"]`},
		{"POST", "/d/f?op=TRUNCATE&newlength=70000", "", 200, yes},
		{"POST", "/d/f?op=TRUNCATE&newlength=70001", "", 400, "only 70000 bytes"},
		{"PUT", "/d/f?op=SETTIMES&modificationtime=1234&accesstime=-1", "", 200, ""},
		{"GET", "/d?op=LISTSTATUS", "", 200, `"pathSuffix":"f","type":"FILE","length":70000,"owner":"ann","group":"supergroup","permission":"640","accessTime":0,"modificationTime":1234,"blockSize":65536,"replication":2`},
		{"GET", "/d?op=GETCONTENTSUMMARY", "", 200, `"directoryCount":1,"fileCount":1,"length":70000,"quota":-1,"spaceConsumed":140000`},
		{"GET", "/absent?op=LISTSTATUS", "", 404, "does not exist"},
		{"PUT", odd + "?op=CREATE", "", 201, ""},
		{"GET", "/d?op=LISTSTATUS_BATCH&startAfter=a", "", 200, `"pathSuffix":"a+b;c=é %"`},
		{"GET", odd + "?op=GETFILECHECKSUM", "", 200, `"MD5-of-0MD5-of-0CRC32","bytes":"00000000000000000000000070bc8f4b72a86921468bf8e8441dce51","length":28`},
		{"PUT", odd + "?op=RENAME&destination=/d/f", "", 200, no},
		{"PUT", odd + "?op=RENAME&destination=/absent/f", "", 200, no},
		{"PUT", "/absent?op=RENAME&destination=/x", "", 200, no},
		{"PUT", "/e?op=MKDIRS&permission=1777", "", 200, yes},
		{"GET", "/e?op=GETFILESTATUS", "", 200, `"permission":"1777"`},
		{"PUT", "/d/f?op=RENAME&destination=/e", "", 200, yes},
		{"GET", "/e/f?op=OPEN&offset=69990", "", 200, large[69990:70000]},
		{"PUT", odd + "?op=RENAME&destination=/e/f&renameoptions=OVERWRITE", "", 200, ""},
		{"GET", "/e/f?op=GETFILESTATUS", "", 200, `"length":0`},
		{"DELETE", "/e?op=DELETE", "", 403, "PathIsNotEmptyDirectoryException"},
		{"DELETE", "/d?op=DELETE", "", 200, yes},
		{"DELETE", "/e?op=DELETE&recursive=true", "", 200, yes},
		{"DELETE", "/e?op=DELETE&recursive=true", "", 200, no},
		{"DELETE", "/?op=DELETE&recursive=true", "", 200, no},
		{"GET", "/?op=GETXATTRS", "", 400, "IllegalArgumentException"},
	} {
		if status, answer := r.send(step.method, step.target, step.body); status != step.status || !strings.Contains(answer, step.contains) {
			t.Fatalf("%s %s: got %d and %.400q, want %d and %.200q", step.method, step.target, status, answer, step.status, step.contains)
		}
	}
	c.via(0).ok("fs", "test", "-e", "/.Trash/mrnode/*/e/f")
}

func TestWebHDFSListsEveryPageAndStoresNoCutUpload(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	r := rest{t, c.httpAddr(0), c.Token}
	const twoFullPages = 2048
	files := tree{}
	for i := range twoFullPages {
		files[fmt.Sprintf("%04d", i)] = ""
	}
	writeTree(t, c.local("many"), files)
	c.via(0).ok("fs", "put", "many", "/many")
	var whole struct {
		FileStatuses struct{ FileStatus []struct{ PathSuffix string } }
	}
	_, answer := r.send("GET", "/many?op=LISTSTATUS", "")
	check(t, json.Unmarshal([]byte(answer), &whole))
	if listed := whole.FileStatuses.FileStatus; len(listed) != twoFullPages || listed[twoFullPages-1].PathSuffix != "2047" {
		t.Errorf("listed %d files", len(listed))
	}
	for after, remaining := range map[string]int{"": 1024, "1023": 0} {
		if _, answer := r.send("GET", "/many?op=LISTSTATUS_BATCH&startAfter="+after, ""); !strings.HasSuffix(answer, fmt.Sprintf("\"remainingEntries\":%d}}\n", remaining)) {
			t.Errorf("the batch after %q ends in %q", after, answer[len(answer)-40:])
		}
	}

	conn, err := net.Dial("tcp", r.addr)
	check(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "PUT /webhdfs/v1/cut?op=CREATE&data=true&delegation=%s HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", c.Token)
	check(t, conn.(*net.TCPConn).CloseWrite())
	if refusal, _ := io.ReadAll(conn); !strings.HasPrefix(string(refusal), "HTTP/1.1 403") {
		t.Errorf("a cut upload got %q", refusal)
	}
	c.via(0).fails(1, "No such file", "fs", "ls", "/cut")
}
