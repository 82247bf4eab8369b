package gate

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"sync"
	"time"
)

const (
	signInPath = "/signin"
	// ticketTime is long enough to copy a link, which works once.
	ticketTime  = 10 * time.Minute
	sessionTime = 12 * time.Hour
)

// sessions let in the browsers of whoever runs the server. They live in memory, so
// no cookie holds a token or outlasts the process.
type sessions struct {
	mu sync.Mutex
	// ends is keyed by hash, so that the time of a lookup tells nothing.
	ends map[pass]time.Time
}

type pass struct {
	isTicket bool
	hash     [sha256.Size]byte
}

func (s *sessions) issue(isTicket bool, lasts time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ends == nil {
		s.ends = map[pass]time.Time{}
	}
	maps.DeleteFunc(s.ends, func(_ pass, end time.Time) bool { return time.Now().After(end) })
	secret := rand.Text()
	s.ends[pass{isTicket, sha256.Sum256([]byte(secret))}] = time.Now().Add(lasts)
	return secret
}

// redeem uses a ticket up.
func (s *sessions) redeem(isTicket bool, secret string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := pass{isTicket, sha256.Sum256([]byte(secret))}
	holds := time.Now().Before(s.ends[key])
	if isTicket {
		delete(s.ends, key)
	}
	return holds
}

// SignInLink returns an address below origin that signs one browser in.
func (s *sessions) SignInLink(origin string) string {
	return origin + signInPath + "?ticket=" + s.issue(true, ticketTime)
}

func cookieName(r *http.Request) string { return "mrnode-" + localPort(r) }

func (s *sessions) signIn(w http.ResponseWriter, r *http.Request) {
	if !s.redeem(true, r.URL.Query().Get("ticket")) {
		http.Error(w, "this link was used, or is too old; run `mrnode ui` for a new one", http.StatusUnauthorized)
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: s.issue(false, sessionTime), Path: "/",
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
	})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s *sessions) isSignedIn(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return err == nil && s.redeem(false, cookie.Value)
}
