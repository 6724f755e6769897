// Package console is a web console for a program that uses weft: live charts, carriers,
// threads and their stacks, lock chains, leaks and recordings. Its files are in the
// binary, and the page asks no other host for anything.
//
// "weft console" serves it for another process. A program can serve its own with
// [Listen], or mount the handler from [New].
//
// The page's files are open to any request for an allowed host. All data and every
// action need the token, which the page takes from its address: …/#token=TOKEN.
package console

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/weft/weft/diag"
	"github.com/weft/weft/diag/internal/api"
)

//go:embed ui third_party
var files embed.FS

const shortestToken = 16

// Options say what a console shows, and to whom.
type Options struct {
	// Process is the program to show. The default is this one, unless File is set.
	Process diag.Process
	// File is a saved dump or recording to show.
	File diag.File
	// Token is at least 16 printable ASCII characters. The default is a random one.
	Token string
	// Hosts are the names that requests may be addressed to, without ports, besides
	// localhost and loopback addresses. Serve those only over TLS.
	Hosts []string
}

// check refuses what no request could match, which would lock everybody out.
func (o Options) check() error {
	if o.Token != "" && len(o.Token) < shortestToken {
		return fmt.Errorf("console: the token has %d characters, want at least %d", len(o.Token), shortestToken)
	}
	if strings.HasSuffix(o.Token, " ") || strings.ContainsFunc(o.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.New("console: the token travels in a header, so it must be printable ASCII, with no space or newline at its end")
	}
	for _, host := range o.Hosts {
		if _, err := netip.ParseAddr(host); err != nil && (host == "" || strings.ContainsAny(host, ":/ ")) {
			return fmt.Errorf("console: Options.Hosts has %q, want a name or an address with no scheme or port", host)
		}
	}
	return nil
}

// A Console is an http.Handler. Mount it on a path that ends in a slash:
//
//	mux.Handle("/weft/", http.StripPrefix("/weft", c))
type Console struct {
	token  string
	hosts  []string
	assets http.Handler
	data   http.Handler
}

// New returns a console.
func New(o Options) (*Console, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Process == nil && o.File == (diag.File{}) {
		o.Process = diag.Self()
	}
	ui, err := fs.Sub(files, "ui")
	if err != nil {
		return nil, err
	}
	assets := http.NewServeMux()
	assets.Handle("GET /", http.FileServerFS(ui))
	assets.Handle("GET /third_party/", http.FileServerFS(files))
	// Only those with the token count against the rate, so nobody else can use it up.
	return &Console{cmp.Or(o.Token, rand.Text()), slices.Clone(o.Hosts), assets, api.Limit(newBackend(o).routes())}, nil
}

// Token returns the token that the page needs.
func (c *Console) Token() string { return c.token }

// ServeHTTP implements http.Handler.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	switch {
	case !c.allowsHost(r.Host):
		http.Error(w, "this console does not answer to that host name; see Options.Hosts", http.StatusForbidden)
	case !sameOrigin(r):
		http.Error(w, "this console does not answer to other sites' pages", http.StatusForbidden)
	case !strings.HasPrefix(r.URL.Path, "/api/"):
		c.assets.ServeHTTP(w, r)
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.token)) != 1:
		h.Set("WWW-Authenticate", "Bearer")
		http.Error(w, "the token is missing or wrong; open the whole address that was printed", http.StatusUnauthorized)
	case len(r.URL.RawQuery) > api.MostBytes:
		http.Error(w, "the query is too long", http.StatusRequestURITooLong)
	default:
		c.data.ServeHTTP(w, r)
	}
}

// allowsHost keeps out a page whose own name has been pointed at this machine.
func (c *Console) allowsHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return isLoopback(host) || slices.ContainsFunc(c.hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

func sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || strings.EqualFold(origin, "http://"+r.Host) || strings.EqualFold(origin, "https://"+r.Host)
}

// A Server serves a console.
type Server struct {
	url      string
	listener net.Listener
	server   *http.Server
}

// Listen serves a console on a loopback address, such as "127.0.0.1:0", and refuses any
// other. With no host, the address is on 127.0.0.1.
func Listen(address string, o Options) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("console: %w; want one such as 127.0.0.1:7070", err)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("console: %s is not a loopback address; reach it from elsewhere through a tunnel, such as ssh -L", host)
	}
	c, err := New(o)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("console: %w", err)
	}
	s := &Server{"http://" + l.Addr().String() + "/#token=" + url.QueryEscape(c.token), l, api.NewServer(c)}
	go s.server.Serve(l)
	return s, nil
}

// URL returns the address to open, with the token.
func (s *Server) URL() string { return s.url }

// Close stops the server.
func (s *Server) Close() error {
	defer s.listener.Close() // in case the server has not begun
	return s.server.Close()
}
