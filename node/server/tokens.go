package server

import (
	"context"
	"time"

	"github.com/mrnode/mrnode/gossip/auth"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store"
)

func (s *Server) registerTokens(mux *rpc.Mux) {
	api.GetToken.Handle(mux, func(context.Context, rpc.Empty) (string, error) { return s.Secret.Token(), nil })
	api.CreateToken.Handle(mux, s.createToken)
	api.ListTokens.Handle(mux, s.listTokens)
	api.RevokeToken.Handle(mux, func(ctx context.Context, id string) (rpc.Empty, error) {
		return rpc.Empty{}, s.Store.Revoke(ctx, auth.TokenID(id))
	})
}

func (s *Server) createToken(ctx context.Context, request api.TokenRequest) (string, error) {
	grant := store.Grant{Groups: request.Groups, IsReadOnly: request.ReadOnly, RunsJobs: request.Jobs}
	if request.Lifetime != 0 {
		grant.Expires = time.Now().Add(request.Lifetime).Unix()
	}
	grant, err := s.Store.AddGrant(ctx, request.User, grant)
	if err != nil {
		return "", err
	}
	return s.Secret.For(grant.ID).Token(), nil
}

func (s *Server) listTokens(ctx context.Context, _ rpc.Empty) ([]api.TokenDetail, error) {
	grants, err := s.Store.Grants(ctx)
	details := make([]api.TokenDetail, len(grants))
	for i, grant := range grants {
		details[i] = api.TokenDetail{
			ID: string(grant.ID), User: grant.ID.User(), Groups: grant.Groups, ReadOnly: grant.IsReadOnly, Jobs: grant.RunsJobs,
			Created: time.Unix(0, grant.Created),
		}
		if grant.Expires != 0 {
			details[i].Expires = time.Unix(grant.Expires, 0)
		}
	}
	return details, err
}
