// Package s3 finds, reads and writes objects in Amazon S3 and in the servers
// that speak its protocol, and shows them to jobs as files.
package s3

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mrnode/mrnode/store/fsys"
)

// location is an object, or the start of some keys.
type location struct{ bucket, key string }

var bucketName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`) })

func parse(address string) (location, error) {
	rest, _ := fsys.CutS3(address)
	bucket, key, _ := strings.Cut(rest, "/")
	switch {
	// The address is not repeated, since Hadoop once took KEY:SECRET@ before the bucket.
	case !bucketName().MatchString(bucket):
		return location{}, fmt.Errorf("an address in S3 is s3://BUCKET/KEY, with no pattern, port or credentials in BUCKET: %w", fs.ErrInvalid)
	case !utf8.ValidString(key):
		return location{}, fmt.Errorf("%q is not UTF-8, as keys in S3 must be: %w", address, fs.ErrInvalid)
	}
	return location{bucket, key}, nil
}

func (l location) String() string { return fsys.S3Scheme + l.bucket + "/" + l.key }

// inside returns the start of the keys that a folder of this name holds.
func (l location) inside() location {
	if l.key != "" && !strings.HasSuffix(l.key, "/") {
		l.key += "/"
	}
	return l
}

func (l location) plus(text string) location { return location{l.bucket, l.key + text} }

// CleanTarget returns an address to write to, with no slash at its end. It
// refuses keys that some servers would take for others.
func CleanTarget(address string) (string, error) {
	at, err := parse(address)
	if at.key = strings.TrimSuffix(at.key, "/"); err == nil && at.key != "" && (!fs.ValidPath(at.key) || at.key == ".") {
		err = fmt.Errorf(`%s has an empty name, "." or ".." between its slashes: %w`, address, fs.ErrInvalid)
	}
	return strings.TrimSuffix(at.String(), "/"), err
}
