package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const loginFormat = 1

// login is the file that Login saves.
type login struct {
	Format int    `json:"format"`
	Token  string `json:"token"`
	// Nodes are the addresses that the user gave, and Members those last heard of.
	Nodes   []string `json:"nodes"`
	Members []string `json:"members"`
}

// LoginPath returns where Login saves: mrnode/login.json under $XDG_CONFIG_HOME,
// or under ~/.config.
func LoginPath() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for a login: %w", err)
	}
	return filepath.Join(dir, "mrnode", "login.json"), nil
}

// Login connects, and then saves the token and all the members' addresses where
// only this user can read them. Connect finds them there if it is given no
// address or directory, and the user has no node in DefaultDir.
func Login(ctx context.Context, nodes []string, token string) (*Client, error) {
	c, err := connectRemote(ctx, nodes, nil, token)
	if err != nil {
		return nil, err
	}
	if err := c.doors.login().save(); err != nil {
		c.Close()
		return nil, fmt.Errorf("save the login: %w", err)
	}
	return c, nil
}

// Logout forgets the saved login, if there is one.
func Logout() error {
	path, err := LoginPath()
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (d *doors) login() login {
	d.mu.Lock()
	defer d.mu.Unlock()
	return login{Format: loginFormat, Token: d.token, Nodes: d.given, Members: slices.Sorted(slices.Values(d.members))}
}

func (l login) save() error {
	path, err := LoginPath()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".login-") // readable by its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(json.NewEncoder(file).Encode(l), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// loadLogin returns nil if there is none.
func loadLogin() (*login, error) {
	path, err := LoginPath()
	if err != nil {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var saved login
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	if err == nil && saved.Format != loginFormat {
		err = fmt.Errorf("it has format %d, and this version reads %d", saved.Format, loginFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; run `mrnode login` again", path, err)
	}
	return &saved, nil
}

func (l login) connect(ctx context.Context) (*Client, error) {
	c, err := connectRemote(ctx, l.Nodes, l.Members, l.Token)
	if err != nil {
		return nil, fmt.Errorf("the saved login: %w", err)
	}
	if now := c.doors.login(); !slices.Equal(now.Members, l.Members) {
		// Not if the user has logged out, or in elsewhere, meanwhile.
		if current, _ := loadLogin(); current != nil && current.Token == l.Token {
			_ = now.save() // the old addresses serve as long as one is a member's
		}
	}
	return c, nil
}
