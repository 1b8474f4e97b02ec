package feed_test

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var schemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	return map[string]*jsonschema.Schema{
		"response": c.MustCompile("feed.schema.json#/$defs/response"),
		"message":  c.MustCompile("feed.schema.json#/$defs/message"),
	}
})

func validate(what string, data []byte) error {
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schemas()[what].Validate(v)
}

// A tap holds all that a handler sends, to whichever client, to the schema. It can
// also stall and cut the sockets, as a network does.
type tap struct {
	t    tester
	next http.Handler

	stall sync.RWMutex // write-locked while no socket's bytes get through
	mu    sync.Mutex
	conns []net.Conn
}

func (p *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tapped := &tappedWriter{ResponseWriter: w, tap: p}
	p.next.ServeHTTP(tapped, r)
	if !tapped.hijacked && strings.HasPrefix(r.URL.Path, "/mount/api/") {
		p.check("response", tapped.body.Bytes())
	}
}

func (p *tap) check(what string, data []byte) {
	if err := validate(what, data); err != nil {
		p.t.Errorf("the %s %.300s is not in the schema: %v", what, data, err)
	}
}

func (p *tap) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns = nil
}

type tappedWriter struct {
	http.ResponseWriter
	tap      *tap
	body     bytes.Buffer
	hijacked bool
}

func (w *tappedWriter) Write(p []byte) (int, error) {
	w.body.Write(p)
	return w.ResponseWriter.Write(p)
}

func (w *tappedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, rw, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.hijacked = true
	w.tap.mu.Lock()
	defer w.tap.mu.Unlock()
	w.tap.conns = append(w.tap.conns, conn)
	tapped := &tappedConn{Conn: conn, tap: w.tap}
	return tapped, bufio.NewReadWriter(rw.Reader, bufio.NewWriter(tapped)), nil
}

type tappedConn struct {
	net.Conn
	tap  *tap
	sent []byte
}

// Write reads the frames of a server, which are not masked.
func (c *tappedConn) Write(p []byte) (int, error) {
	c.tap.stall.RLock()
	defer c.tap.stall.RUnlock()
	for c.sent = append(c.sent, p...); len(c.sent) >= 2; {
		head, size := 2, int(c.sent[1])
		if size == 126 && len(c.sent) >= 4 {
			head, size = 4, int(binary.BigEndian.Uint16(c.sent[2:]))
		} else if size == 127 && len(c.sent) >= 10 {
			head, size = 10, int(binary.BigEndian.Uint64(c.sent[2:]))
		}
		if len(c.sent) < head+size {
			break
		}
		if control := c.sent[0]&8 != 0; !control {
			c.tap.check("message", c.sent[head:head+size])
		}
		c.sent = c.sent[head+size:]
	}
	return c.Conn.Write(p)
}
