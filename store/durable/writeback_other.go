//go:build !linux

package durable

import "os"

// startWriteback has no counterpart here, so the final sync does all the work.
func startWriteback(*os.File, int64, int64) {}

func evictClean(*os.File, int64) {}
