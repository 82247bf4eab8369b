package webhdfs

import (
	"cmp"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/mrnode/mrnode/node/gate"
	"github.com/mrnode/mrnode/store"
)

// secondStep marks the request that follows a redirect. Any node can serve any
// bytes, so it comes back to this one, but clients insist on being redirected.
const secondStep = "data"

func (c *call) redirect() error {
	// Java seeks by replacing the end of the address.
	offset := c.query.Get("offset")
	c.query.Del("offset")
	isWanted := !c.flag("noredirect")
	c.query.Del("noredirect")
	c.query.Set(secondStep, "true")
	location := gate.Origin(c.r) + c.r.URL.EscapedPath() + "?" + c.query.Encode()
	if c.r.Method == http.MethodGet {
		location += "&offset=" + cmp.Or(offset, "0")
	}
	if !isWanted {
		return answer(c, "Location", location)
	}
	c.w.Header().Set("Location", location)
	c.w.WriteHeader(http.StatusTemporaryRedirect)
	return nil
}

func (c *call) open() error {
	offset, length := c.count("offset", 0), c.count("length", math.MaxInt64)
	file, err := c.statFile()
	if err := cmp.Or(c.badParameter, err); err != nil {
		return err
	}
	if offset > file.Size {
		return illegal("Offset=%d out of the range [0, %d); OPEN, path=%s", offset, file.Size, c.path)
	}
	content, err := c.Store.Read(c.ctx, file, offset, length)
	if err != nil {
		return err
	}
	defer content.Close()
	if !c.flag(secondStep) {
		return c.redirect()
	}
	c.begin("application/octet-stream")
	c.w.Header().Set("Content-Length", strconv.FormatInt(min(length, file.Size-offset), 10))
	_, err = io.Copy(c.w, content)
	return err
}

func (c *call) create() error {
	return c.receive(http.StatusCreated, store.WriteOptions{
		Overwrite: c.flag("overwrite"), Mode: new(c.mode(0o644)),
		Replication: int(c.count("replication", 0)), BlockBytes: c.count("blocksize", 0),
	})
}

func (c *call) appendTo() error {
	if _, err := c.statFile(); err != nil {
		return err
	}
	return c.receive(http.StatusOK, store.WriteOptions{Append: true})
}

// receiveBytes is more than a socket hands over at once.
const receiveBytes = 256 << 10

func (c *call) receive(status int, options store.WriteOptions) error {
	if c.badParameter != nil {
		return c.badParameter
	}
	// The first step gets this far too, so that a refusal comes before the bytes.
	file, err := c.Store.Create(c.ctx, c.path, options)
	if err != nil {
		return err
	}
	defer file.Abort()
	if !c.flag(secondStep) {
		return c.redirect()
	}
	// A body that was cut gives an error here, never io.EOF.
	if _, err := io.CopyBuffer(file, c.r.Body, make([]byte, receiveBytes)); err != nil {
		return err
	}
	if _, err := file.Finish(); err != nil {
		return err
	}
	c.w.WriteHeader(status)
	return nil
}
