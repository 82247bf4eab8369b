package spec

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/mrnode/mrnode/store/fsys"
)

// Limits on the files of a job.
const (
	MaxSideFiles = 1_000
	// MaxOutputFiles fit the one transaction that publishes them.
	MaxOutputFiles = 50_000
	maxNameBytes   = 255
	// maxOutputNameBytes and maxOutputDepth leave room for the output's own path.
	maxOutputNameBytes = 1024
	maxOutputDepth     = 32
)

// SideFile is a file that every task finds in its working folder.
type SideFile struct {
	// Path is on the submitting machine, or with IsOnCluster in the cluster. A
	// folder is sent as a tar archive.
	Path        string
	IsOnCluster bool
	// Name is what tasks call it. The default is the last name in Path.
	Name string
	// IsArchive makes Name a folder, with the unpacked zip or tar in it.
	IsArchive bool

	// Hash and Stored are set at submission. Equal hashes, which are
	// hexadecimal, mean equal bytes.
	Hash   string
	Stored fsys.Entry
}

// CheckOutputName refuses a path inside a job's output, such as
// day=2026-01-02/part-00000, that some file system could not take.
func CheckOutputName(name string) error {
	problem := ""
	names := strings.Split(name, "/")
	switch {
	case strings.ContainsFunc(name, unicode.IsControl):
		problem = "has a control character"
	case !fs.ValidPath(name) || name == ".":
		problem = `must be UTF-8, with no empty name, "." or ".." between its slashes`
	case len(name) > maxOutputNameBytes || len(names) > maxOutputDepth:
		problem = fmt.Sprintf("has over %d bytes or %d levels", maxOutputNameBytes, maxOutputDepth)
	case names[0] == fsys.SuccessName:
		problem = "is kept for the mark of success"
	}
	for _, each := range names {
		if len(each) > maxNameBytes {
			problem = fmt.Sprintf("has over %d bytes between two slashes", maxNameBytes)
		}
	}
	if problem != "" {
		return fmt.Errorf("the output name %.300q %s", name, problem)
	}
	return nil
}
