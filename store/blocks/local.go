package blocks

import (
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"os"

	"github.com/cockroachdb/pebble/v2"

	"github.com/mrnode/mrnode/store/blockfile"
)

const keyPrefix = 'b'

func keyOf(id ID) []byte { return appendID([]byte{keyPrefix}, id) }

// pastContent returns a key after all of a content's, and before the next one's.
func pastContent(content [16]byte) []byte {
	return append(keyOf(ID{Content: content, Index: 1<<32 - 1}), 0)
}

// replica is a finished replica on this node, open for reading.
type replica struct {
	*blockfile.Reader
	// file and disk are nil for a small block.
	file *os.File
	disk *disk
}

func (r *replica) close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// noteDamage passes on the result of a local read. Every damaged replica that a
// read finds comes through here. It is kept: its other packets may be the last copy.
func (s *Service) noteDamage(id ID, err error) error {
	if errors.Is(err, blockfile.ErrCorrupt) {
		s.config.Logger.Warn("a replica on this node is damaged; check its disk", "block", id.String(), "error", err)
	}
	return err
}

// smallReplica returns the stored form of a small block, unchecked.
func (s *Service) smallReplica(id ID) ([]byte, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.running.Done()
	value, closer, err := s.config.DB.Get(keyOf(id))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, errNotHere
	} else if err != nil {
		return nil, err
	}
	defer closer.Close()
	return bytes.Clone(value), nil
}

func (s *Service) openReplica(id ID) (*replica, error) {
	encoded, err := s.smallReplica(id)
	if errors.Is(err, errNotHere) {
		return s.openFile(id)
	} else if err != nil {
		return nil, err
	}
	reader, err := blockfile.NewReaderAt(bytes.NewReader(encoded), int64(len(encoded)))
	if err == nil {
		err = reader.Expect(id)
	}
	if err != nil {
		return nil, s.noteDamage(id, err)
	}
	return &replica{Reader: reader}, nil
}

func (s *Service) openFile(id ID) (*replica, error) {
	var failure error = errNotHere
	for _, d := range s.disks.inOrder(id) {
		file, err := os.Open(d.path(id))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				failure = err
			}
			continue
		}
		reader, err := blockfile.NewReader(file)
		if err == nil {
			err = reader.Expect(id)
		}
		if err == nil {
			return &replica{Reader: reader, file: file, disk: d}, nil
		}
		_ = file.Close()
		failure = s.noteDamage(id, err)
	}
	return nil, failure
}

// OpenLocal opens this node's replica, in the blockfile format, if it is a file
// whose trailer is sound. The caller closes it. Read is the way to any other block.
func (s *Service) OpenLocal(id ID) (file *os.File, found bool) {
	held, err := s.openFile(id)
	if err != nil {
		return nil, false
	}
	return held.file, true
}

// Contents yields the content ids of which this node holds a block, in no useful
// order and possibly twice. The caller may delete as it goes.
func (s *Service) Contents() iter.Seq2[[16]byte, error] {
	return func(yield func([16]byte, error) bool) {
		yieldPage := func(page [][16]byte, err error) bool {
			if err != nil {
				yield([16]byte{}, err)
				return false
			}
			for _, content := range page {
				if !yield(content, nil) {
					return false
				}
			}
			return true
		}
		for from := []byte{keyPrefix}; ; {
			page, err := s.smallContents(from)
			if !yieldPage(page, err) {
				return
			}
			if len(page) < listPageNames {
				break
			}
			from = pastContent(page[len(page)-1])
		}
		for bucket := range buckets {
			if !yieldPage(s.bucketContents(bucket)) {
				return
			}
		}
	}
}

// withKeys lends an iterator over the small blocks.
func (s *Service) withKeys(use func(*pebble.Iterator) error) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.running.Done()
	keys, err := s.config.DB.NewIter(&pebble.IterOptions{LowerBound: []byte{keyPrefix}, UpperBound: []byte{keyPrefix + 1}})
	if err != nil {
		return err
	}
	return errors.Join(use(keys), keys.Close())
}

func (s *Service) smallContents(from []byte) (page [][16]byte, err error) {
	err = s.withKeys(func(keys *pebble.Iterator) error {
		for len(page) < listPageNames && keys.SeekGE(from) {
			content := [16]byte(keys.Key()[1:])
			page, from = append(page, content), pastContent(content)
		}
		return nil
	})
	return page, err
}

func (s *Service) bucketContents(bucket int) (page [][16]byte, err error) {
	seen := map[[16]byte]bool{}
	for _, d := range s.disks {
		err = errors.Join(err, d.eachReplica(bucket, func(content [16]byte, _ string) error {
			if !seen[content] {
				page, seen[content] = append(page, content), true
			}
			return nil
		}))
	}
	return page, err
}
