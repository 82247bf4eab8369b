package store

import (
	"cmp"
	"context"
	"io/fs"
)

// The attributes of an entry that stores none. They are HDFS's, but for the owner.
const (
	defaultOwner      = "mrnode"
	defaultGroup      = "supergroup"
	defaultFileMode   = 0o644
	defaultFolderMode = 0o755
)

// attributes say whose an entry is. They are recorded, and nothing enforces them.
type attributes struct {
	Owner string       `cbor:"4,keyasint,omitempty"`
	Group string       `cbor:"5,keyasint,omitempty"`
	Mode  *fs.FileMode `cbor:"6,keyasint,omitempty"`
}

func (r entryRecord) mode() fs.FileMode {
	switch {
	case r.Mode != nil:
		return *r.Mode
	case r.Folder != nil:
		return defaultFolderMode
	}
	return defaultFileMode
}

// newChild returns the attributes of what user creates in this folder. As in
// HDFS, the group is the folder's.
func (a attributes) newChild(user string) attributes {
	return attributes{Owner: cmp.Or(user, a.Owner), Group: a.Group}
}

type userKey struct{}

// AsUser names the owner of what is created with the context. Without it, a new
// entry belongs to the owner of its folder.
func AsUser(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

func userOf(ctx context.Context) string {
	user, _ := ctx.Value(userKey{}).(string)
	return user
}
