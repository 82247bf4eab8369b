// Package web is the dashboard. It renders pages on the server from what the public
// client returns, so a visitor sees what their token allows and no more, and
// html/template keeps every name and log line as text.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"sync"

	"github.com/mrnode/mrnode/node/client"
)

//go:embed pages assets
var embedded embed.FS

// templates are parsed at the first visit, which spares every command the time.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(wording).ParseFS(embedded, "pages/*.html"))
})

// Connector returns a client for one request, and what to call after it.
type Connector func(ctx context.Context) (c *client.Client, release func(), err error)

// visit is one request.
type visit struct {
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	cluster *client.Client
}

// Dashboard serves the pages. The caller decides who gets to it.
func Dashboard(connect Connector) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", http.FileServerFS(embedded))
	for pattern, serve := range map[string]func(*visit) error{
		"GET /{$}":             (*visit).showCluster,
		"POST /fsck":           (*visit).showFsck,
		"GET /jobs":            (*visit).showJobs,
		"GET /jobs/{id}":       (*visit).showJob,
		"GET /jobs/{id}/logs":  (*visit).showLogs,
		"POST /jobs/{id}/kill": (*visit).killJob,
		"GET /files":           (*visit).showPath,
		"GET /download":        (*visit).download,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c, release, err := connect(r.Context())
			v := &visit{w: w, r: r, ctx: r.Context(), cluster: c}
			if err == nil {
				defer release()
				err = serve(v)
			}
			if err != nil {
				v.showError(err)
			}
		})
	}
	return mux
}

// frame is what surrounds a page.
type frame struct {
	Title, Section string
	// IsLive makes the browser fetch the page again and again.
	IsLive bool
	Body   template.HTML
	status int
}

func render[T any](v *visit, page string, around frame, content T) error {
	var body, whole bytes.Buffer
	if err := templates().ExecuteTemplate(&body, page, content); err != nil {
		return err
	}
	around.Body = template.HTML(body.String()) // escaped by the line above
	if err := templates().ExecuteTemplate(&whole, "frame.html", around); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(max(http.StatusOK, around.status))
	_, _ = whole.WriteTo(v.w) // the visitor may have gone
	return nil
}

func (v *visit) showError(cause error) {
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(cause, fs.ErrPermission):
		status = http.StatusForbidden
	case errors.Is(cause, fs.ErrNotExist), errors.Is(cause, client.ErrNotDir):
		status = http.StatusNotFound
	case errors.Is(cause, fs.ErrInvalid), errors.Is(cause, client.ErrIsDir):
		status = http.StatusBadRequest
	}
	_ = render(v, "error.html", frame{Title: http.StatusText(status), status: status}, cause.Error())
}
