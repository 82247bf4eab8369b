package shuffle

// ring holds records and their index in one circular buffer. They grow apart
// from an equator, so neither needs a fixed share:
//
//	... free | <- index | equator | records -> | free ...
//
// A record never wraps: the end of the buffer is skipped instead.
type ring struct {
	data  []byte
	slots []entry // the same memory as data

	equator   int // in slots
	dataPos   int
	indexPos  int // in slots; the newest entry
	dataUsed  int
	count     int
	spillAt   int // bytes of records and index
	maxCount  int
	dataLimit int // these two keep clear of a generation that is being spilled
	slotLimit int
}

// generation is the index of the records between two spills. It is in two
// pieces if it wrapped.
type generation [2][]entry

func newRing(memory []byte, spillFraction float64, maxCount int) ring {
	r := ring{data: memory, slots: viewAs[entry](memory), maxCount: maxCount}
	r.spillAt = int(float64(len(memory)) * min(spillFraction, 1))
	r.restartAt(0)
	r.liftLimits()
	return r
}

func (r *ring) restartAt(equator int) {
	r.equator, r.indexPos, r.dataPos = equator, equator, equator*entryBytes
	r.dataUsed, r.count = 0, 0
}

// liftLimits gives the current generation the room of the sealed one.
func (r *ring) liftLimits() { r.dataLimit, r.slotLimit = len(r.data), r.maxCount }

// add stores a record, or reports that there is no room for it now.
func (r *ring) add(key, value []byte, partition int) bool {
	size := recordBytes(key, value)
	at, used := r.dataPos, r.dataUsed+size
	if at+size > len(r.data) {
		at, used = 0, used+len(r.data)-at
	}
	if used > r.dataLimit || r.count >= r.slotLimit || used+(r.count+1)*entryBytes > r.spillAt {
		return false
	}
	putRecord(r.data[at:at+size], key, value)
	r.dataPos, r.dataUsed = at+size, used
	if r.indexPos == 0 {
		r.indexPos = len(r.slots)
	}
	r.indexPos--
	r.slots[r.indexPos] = entry{prefixOf(key), uint32(at), uint32(partition)}
	r.count++
	return true
}

// seal ends the current generation, which must not be empty, and starts the
// next in the free gap, shared between index and records as they were so far.
func (r *ring) seal() generation {
	sealed := generation{r.slots[r.indexPos:min(len(r.slots), r.indexPos+r.count)]}
	sealed[1] = r.slots[:r.count-len(sealed[0])]

	// One slot more, since prefixOf reads a few bytes past the last key.
	dataSlots := min((r.dataUsed+entryBytes-1)/entryBytes+1, len(r.slots)-r.count)
	freeSlots := len(r.slots) - dataSlots - r.count
	indexSlots := freeSlots * r.count / (dataSlots + r.count)
	r.restartAt((r.equator + dataSlots + indexSlots) % len(r.slots))
	r.dataLimit, r.slotLimit = (freeSlots-indexSlots)*entryBytes, min(indexSlots, r.maxCount)
	return sealed
}
