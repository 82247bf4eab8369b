package webhdfs

import (
	"bufio"
	"cmp"
	"encoding/json"
	"math"
	"net"
	"path"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store"
	"github.com/mrnode/mrnode/store/blocks"
	"github.com/mrnode/mrnode/store/fsys"
)

type fileStatus struct {
	PathSuffix       string `json:"pathSuffix"`
	Type             string `json:"type"`
	Length           int64  `json:"length"`
	Owner            string `json:"owner"`
	Group            string `json:"group"`
	Permission       string `json:"permission"`
	AccessTime       int64  `json:"accessTime"`
	ModificationTime int64  `json:"modificationTime"`
	BlockSize        int64  `json:"blockSize"`
	Replication      int    `json:"replication"`
}

func (c *call) statusOf(entry fsys.Entry) fileStatus {
	status := fileStatus{
		Type: "FILE", Length: entry.Size, Owner: entry.Owner, Group: entry.Group, Permission: octal(entry.Mode),
		ModificationTime: entry.Modified().UnixMilli(), BlockSize: store.BlockBytesOf(entry), Replication: entry.Replication,
	}
	if entry.IsDir {
		status.Type = "DIRECTORY"
	}
	if entry.Path != c.path {
		status.PathSuffix = path.Base(entry.Path)
	}
	return status
}

func (c *call) fileStatus() error {
	entry, err := c.stat()
	if err != nil {
		return err
	}
	return answer(c, "FileStatus", c.statusOf(entry))
}

// page is the entries after a name, or a file by itself.
func (c *call) page(top fsys.Entry, after string) (statuses []fileStatus, more bool, err error) {
	entries := []fsys.Entry{top}
	if top.IsDir {
		entries, more, err = c.Store.ListPage(c.ctx, top, after)
	}
	statuses = make([]fileStatus, len(entries))
	for i, entry := range entries {
		statuses[i] = c.statusOf(entry)
	}
	return statuses, more, err
}

// listAll writes as it reads, so that a folder of any size takes little memory.
func (c *call) listAll() error {
	top, err := c.stat()
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.w, 64<<10)
	encoder := json.NewEncoder(out)
	_, _ = out.WriteString(`{"FileStatuses":{"FileStatus":[`) // errors stick until Flush
	for after, separator, more := "", "", true; more; {
		var statuses []fileStatus
		if statuses, more, err = c.page(top, after); err != nil {
			return err
		}
		c.begin("application/json")
		for _, status := range statuses {
			_, _ = out.WriteString(separator)
			if err := encoder.Encode(status); err != nil {
				return err
			}
			after, separator = status.PathSuffix, ","
		}
	}
	_, _ = out.WriteString("]}}\n")
	return out.Flush()
}

func (c *call) listBatch() error {
	top, err := c.stat()
	if err != nil {
		return err
	}
	var listing struct {
		Partial struct {
			FileStatuses struct{ FileStatus []fileStatus }
		} `json:"partialListing"`
		// Remaining is only a lower bound: counting would take a whole listing.
		Remaining int `json:"remainingEntries"`
	}
	statuses, more, err := c.page(top, c.query.Get("startafter"))
	if err == nil && more { // a full page may be the last, and Java fails on an empty one
		var next []fileStatus
		next, _, err = c.page(top, statuses[len(statuses)-1].PathSuffix)
		listing.Remaining = len(next)
	}
	if err != nil {
		return err
	}
	listing.Partial.FileStatuses.FileStatus = statuses
	return answer(c, "DirectoryListing", listing)
}

func (c *call) summarize() error {
	top, err := c.stat()
	if err != nil {
		return err
	}
	summary := map[string]int64{"directoryCount": 0, "fileCount": 0, "quota": -1, "spaceQuota": -1}
	err = c.Store.Walk(c.ctx, top, func(entry fsys.Entry) error {
		if entry.IsDir {
			summary["directoryCount"]++
		} else {
			summary["fileCount"]++
		}
		summary["length"] += entry.Size
		summary["spaceConsumed"] += entry.Size * int64(entry.Replication)
		return nil
	})
	if err != nil {
		return err
	}
	return answer(c, "ContentSummary", summary)
}

type blockLocation struct {
	Offset        int64    `json:"offset"`
	Length        int64    `json:"length"`
	Corrupt       bool     `json:"corrupt"`
	Hosts         []string `json:"hosts"`
	Names         []string `json:"names"`
	TopologyPaths []string `json:"topologyPaths"`
	CachedHosts   []string `json:"cachedHosts"`
	StorageTypes  []string `json:"storageTypes"`
}

func (c *call) locate() error {
	offset, length := c.count("offset", 0), c.count("length", math.MaxInt64)
	if _, err := c.statFile(); err != nil || c.badParameter != nil {
		return cmp.Or(c.badParameter, err)
	}
	all, err := c.Locate(c.ctx, c.path)
	if err != nil {
		return err
	}
	none, locations := []string{}, []blockLocation{} // Java takes no null
	for _, block := range all {
		if block.Offset+block.Length <= offset || block.Offset-offset >= length {
			continue
		}
		at := blockLocation{block.Offset, block.Length, len(block.Holders) == 0, none, none, none, none, none}
		for _, holder := range block.Holders {
			host, _, _ := net.SplitHostPort(holder.Addr)
			at.Hosts, at.Names = append(at.Hosts, host), append(at.Names, holder.Addr)
			at.TopologyPaths = append(at.TopologyPaths, "/"+holder.Zone+"/"+holder.Addr)
			at.StorageTypes = append(at.StorageTypes, "DISK")
		}
		locations = append(locations, at)
	}
	return answer(c, "BlockLocations", map[string][]blockLocation{"BlockLocation": locations})
}

func (c *call) defaults() error {
	const crc32c, hot = 2, 7
	return answer(c, "FsServerDefaults", struct {
		BlockSize           int64  `json:"blockSize"`
		BytesPerChecksum    int    `json:"bytesPerChecksum"`
		WritePacketSize     int    `json:"writePacketSize"`
		Replication         int    `json:"replication"`
		FileBufferSize      int    `json:"fileBufferSize"`
		EncryptDataTransfer bool   `json:"encryptDataTransfer"`
		TrashInterval       int    `json:"trashInterval"` // none, as a DELETE uses our own trash
		ChecksumType        int    `json:"checksumType"`
		KeyProviderURI      string `json:"keyProviderUri"`
		StoragePolicy       int    `json:"defaultStoragePolicyId"`
	}{
		BlockSize: store.DefaultBlockBytes, BytesPerChecksum: bytesPerCRC, WritePacketSize: 64 << 10,
		Replication: blocks.DefaultReplication, FileBufferSize: 64 << 10, ChecksumType: crc32c, StoragePolicy: hot,
	})
}

func (c *call) home() error { return answer(c, "Path", store.HomeOf(c.user())) }

func (c *call) space() error {
	space, err := c.Space(c.ctx, rpc.Empty{})
	if err != nil {
		return err
	}
	return answer(c, "FsStatus", map[string]int64{"capacity": space.TotalBytes, "used": space.TotalBytes - space.FreeBytes, "remaining": space.FreeBytes})
}
