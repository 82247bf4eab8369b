package webhdfs

import (
	"bufio"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/mrnode/mrnode/store"
)

const bytesPerCRC = 512

type fileChecksum struct {
	Algorithm string `json:"algorithm"`
	Bytes     string `json:"bytes"`
	Length    int    `json:"length"`
}

func (c *call) checksum() error {
	file, err := c.statFile()
	if err != nil {
		return err
	}
	content, err := c.Store.Read(c.ctx, file, 0, file.Size)
	if err != nil {
		return err
	}
	defer content.Close()
	if !c.flag(secondStep) {
		return c.redirect()
	}
	sum, err := hdfsChecksum(bufio.NewReaderSize(content, receiveBytes), file.Size, store.BlockBytesOf(file))
	if err != nil {
		return err
	}
	return answer(c, "FileChecksum", sum)
}

// hdfsChecksum is the MD5 of each block's MD5 of the CRCs of its chunks.
func hdfsChecksum(content io.Reader, size, blockBytes int64) (fileChecksum, error) {
	var blockSums []byte
	table, chunk, crc := crc32.MakeTable(crc32.Castagnoli), make([]byte, bytesPerCRC), make([]byte, 4)
	for left := size; left > 0; {
		block := md5.New()
		for end := max(0, left-blockBytes); left > end; {
			n, err := io.ReadFull(content, chunk[:min(bytesPerCRC, left-end)])
			if err != nil {
				return fileChecksum{}, err
			}
			binary.BigEndian.PutUint32(crc, crc32.Checksum(chunk[:n], table))
			block.Write(crc)
			left -= int64(n)
		}
		blockSums = block.Sum(blockSums)
	}
	// HDFS hashes the whole of a buffer that starts at 32 bytes and doubles.
	padded := 32
	for padded < len(blockSums) {
		padded *= 2
	}
	digest := md5.Sum(append(blockSums, make([]byte, padded-len(blockSums))...))
	chunkBytes, chunksPerBlock, kind := bytesPerCRC, int64(0), "CRC32C"
	if size == 0 {
		chunkBytes, kind = 0, "CRC32"
	} else if size > blockBytes {
		chunksPerBlock = blockBytes / bytesPerCRC
	}
	text := fmt.Sprintf("%08x%016x%x", chunkBytes, chunksPerBlock, digest)
	return fileChecksum{fmt.Sprintf("MD5-of-%dMD5-of-%d%s", chunksPerBlock, chunkBytes, kind), text, len(text) / 2}, nil
}
