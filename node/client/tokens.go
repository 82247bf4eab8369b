package client

import (
	"context"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// TokenOptions say who a limited token is for, and what it may do.
type TokenOptions = api.TokenRequest

// TokenInfo describes a limited token without revealing it.
type TokenInfo = api.TokenDetail

// Token returns the token that admits nodes and clients to the cluster. Like the
// other methods for tokens, it is refused to the holder of a limited one.
func (c *Client) Token(ctx context.Context) (string, error) {
	return ask(ctx, c.peer, api.GetToken, rpc.Empty{})
}

// CreateToken returns a new limited token, which cannot be shown again.
func (c *Client) CreateToken(ctx context.Context, options TokenOptions) (string, error) {
	token, err := api.CreateToken.Call(ctx, c.peer, options)
	return token, writeError(err)
}

// Tokens lists the limited tokens that are not revoked, oldest first.
func (c *Client) Tokens(ctx context.Context) ([]TokenInfo, error) {
	return ask(ctx, c.peer, api.ListTokens, rpc.Empty{})
}

// RevokeToken takes a token's id. Once it returns, no node accepts a new request
// with that token.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	_, err := api.RevokeToken.Call(ctx, c.peer, id)
	return writeError(err)
}
