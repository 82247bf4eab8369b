package api

import (
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
)

// The methods that manage limited tokens.
const (
	CreateToken rpc.Method[TokenRequest, string]     = "token.create"
	ListTokens  rpc.Method[rpc.Empty, []TokenDetail] = "token.list"
	// RevokeToken takes a token's id.
	RevokeToken rpc.Method[string, rpc.Empty] = "token.revoke"
)

// TokenRequest says who a token is for, and what it may do.
type TokenRequest struct {
	User   string
	Groups []string
	// ReadOnly refuses every change, whatever the modes of files allow.
	ReadOnly bool
	// Jobs lets the token run and inspect jobs. A job is code that runs as the
	// node's user, so this amounts to an administrator's access.
	Jobs bool
	// Lifetime is how long the token holds. Zero is until it is revoked.
	Lifetime time.Duration
}

// TokenDetail describes a token without revealing it.
type TokenDetail struct {
	ID       string   `json:"id"`
	User     string   `json:"user"`
	Groups   []string `json:"groups,omitempty"`
	ReadOnly bool     `json:"read_only"`
	Jobs     bool     `json:"jobs"`
	// Expires is zero for never.
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}
