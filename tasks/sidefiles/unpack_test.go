package sidefiles

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// item is a member to pack. text is its content or its target.
type item struct {
	name string
	mode fs.FileMode
	text string
}

const hardLink = fs.ModeIrregular

var packedAt = time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)

func packTar(t testing.TB, items ...item) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, it := range items {
		header := &tar.Header{Name: it.name, Mode: int64(it.mode.Perm()), ModTime: packedAt}
		header.Typeflag = map[fs.FileMode]byte{0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, hardLink: tar.TypeLink, fs.ModeNamedPipe: tar.TypeFifo}[it.mode.Type()]
		if it.mode&fs.ModeSetuid != 0 {
			header.Mode |= 0o4000
		}
		if it.mode.IsRegular() {
			header.Size = int64(len(it.text))
		} else {
			header.Linkname = it.text
		}
		check(t, w.WriteHeader(header))
		_, err := w.Write([]byte(it.text)[:header.Size])
		check(t, err)
	}
	check(t, w.Close())
	return packed.Bytes()
}

func packTgz(t testing.TB, items ...item) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(packTar(t, items...))
	check(t, err)
	check(t, w.Close())
	return packed.Bytes()
}

func packZip(t testing.TB, items ...item) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, it := range items {
		header := &zip.FileHeader{Name: it.name, Method: zip.Deflate, Modified: packedAt}
		header.SetMode(it.mode)
		content, err := w.CreateHeader(header)
		check(t, err)
		_, err = content.Write([]byte(it.text))
		check(t, err)
	}
	check(t, w.Close())
	return packed.Bytes()
}

var packers = map[string]func(testing.TB, ...item) []byte{"tar": packTar, "tgz": packTgz, "zip": packZip}

// tempDir can hold folders that are not writable.
func tempDir(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() { check(t, RemoveAll(dir)) })
	return dir
}

// unpackIn fills home/out, and requires that nothing else appears in home.
func unpackIn(t *testing.T, home string, packed []byte, limits Limits) error {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "archive")
	check(t, os.WriteFile(archive, packed, 0o600))
	err := unpack(t.Context(), archive, home+"/out", limits)
	if entries, _ := os.ReadDir(home); len(entries) != 1 {
		t.Errorf("beside the archive's folder: %v", entries)
	}
	return err
}

func describe(t *testing.T, root string) string {
	var lines []string
	check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		check(t, err)
		info, err := entry.Info()
		check(t, err)
		line := fmt.Sprint(path[len(root):], " ", info.Mode())
		if target, err := os.Readlink(path); err == nil {
			line = path[len(root):] + " -> " + target
		} else if content, err := os.ReadFile(path); err == nil {
			line += fmt.Sprint(" ", string(content), " ", info.ModTime().Equal(packedAt))
		}
		lines = append(lines, line)
		return nil
	}))
	return strings.Join(lines[1:], "\n")
}

func TestEveryFormatKeepsModesTimesAndLinks(t *testing.T) {
	for format, pack := range packers {
		home := tempDir(t)
		check(t, unpackIn(t, home, pack(t,
			item{"./", fs.ModeDir | 0o755, ""},
			item{"./bin/run", 0o750 | fs.ModeSetuid, "old"},
			item{"bin/python", fs.ModeSymlink | 0o777, "/usr/bin/python3"},
			item{"empty/", fs.ModeDir, ""},
			item{"lib64", fs.ModeSymlink | 0o777, "lib"},
			item{"lib/a b/é", 0o644, "text"},
			item{"bin/run", 0o750 | fs.ModeSetuid, "new"},
		), DefaultLimits))
		want := `/bin dr-xr-xr-x
/bin/python -> /usr/bin/python3
/bin/run -r-xr-x--- new true
/empty dr-xr-xr-x
/lib dr-xr-xr-x
/lib/a b dr-xr-xr-x
/lib/a b/é -r--r--r-- text true
/lib64 -> lib`
		if got := describe(t, home+"/out"); got != want {
			t.Errorf("%s gave\n%s", format, got)
		}
	}
}

func TestHardLinksAndAZipAfterAScriptLine(t *testing.T) {
	for want, packed := range map[string][]byte{
		"/a -r--r--r-- x true\n/b -r--r--r-- x true": packTar(t, item{"a", 0o644, "x"}, item{"b", hardLink, "./a"}, item{"a", hardLink, "a"}),
		"/a -r--r--r-- x true":                       append([]byte("#!/usr/bin/env python3\n"), packZip(t, item{"a", 0o644, "x"})...),
	} {
		home := tempDir(t)
		check(t, unpackIn(t, home, packed, DefaultLimits))
		if got := describe(t, home+"/out"); got != want {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestNothingIsWrittenOutsideOrThroughALink(t *testing.T) {
	const link = fs.ModeSymlink | 0o777
	for format, pack := range packers {
		for i := range 7 {
			home := tempDir(t)
			test := []struct {
				want  string
				items []item
			}{
				{"outside", []item{{"../x", 0o644, "x"}}},
				{"outside", []item{{"a/../../x", 0o644, "x"}}},
				{"outside", []item{{home + "/x", 0o644, "x"}}},
				{"through a link", []item{{"up", link, ".."}, {"up/x", 0o644, "x"}}},
				{"through a link", []item{{"up", link, home}, {"up/deep/x", link, "x"}}},
				{"through a link", []item{{"real/a", 0o644, "x"}, {"alias", link, "real"}, {"alias/a", 0o644, "y"}}},
				// The file takes the link's place.
				{"", []item{{"x", link, "../x"}, {"x", 0o644, "x"}}},
			}[i]
			err := unpackIn(t, home, pack(t, test.items...), DefaultLimits)
			if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("%s of %v: %v", format, test.items, err)
			}
		}
	}
}

func TestBadArchivesAreRefusedWithTheCause(t *testing.T) {
	big := item{"big", 0o644, strings.Repeat("0123456789", 1000)}
	whole := packTgz(t, big)
	damaged := bytes.Clone(whole)
	damaged[len(damaged)-6]++
	small := Limits{UnpackedBytes: 15_000, Entries: 3}
	for _, test := range []struct {
		want   string
		packed []byte
	}{
		{"not a zip, jar, tar", nil},
		{"not a zip, jar, tar", []byte("a short text")},
		{"not a zip, jar, tar", []byte(big.text)},
		{"cut short", whole[:len(whole)-4]},
		{"cut short", packTar(t, big)[:5000]},
		{"cut short", packTar(t, big, item{name: "lost"})[:512+10240]},
		{"checksum", damaged},
		{"not a valid zip", packZip(t, big)[:100]},
		{"unpacks to over 15 KiB", packZip(t, big, item{"more", 0o644, big.text})},
		{"unpacks to over 15 KiB", packTar(t, item{"a/b/c/d/e", 0o644, ""})},
		{"over 3 entries", packTgz(t, item{name: "a"}, item{name: "b"}, item{name: "c"}, item{name: "d"})},
		{"device, pipe or socket", packTar(t, item{"p", fs.ModeNamedPipe, ""})},
		{"outside", packTar(t, item{"a", hardLink, "../archive"})},
		{"a folder has the same name", packTar(t, item{name: "a/b"}, item{name: "a"})},
	} {
		if err := unpackIn(t, tempDir(t), test.packed, small); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
