//go:build !linux && !darwin

package localfs

import "errors"

func exchange(string, string) error {
	return errors.New("this system cannot replace a folder in one step; remove the folder first")
}
