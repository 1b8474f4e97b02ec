package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// natsPatience bounds each wait for a server, on a loaded machine.
const natsPatience = time.Minute

// A NATSServer is a real nats-server with JetStream, on loopback. It is killed
// when its test ends, or the test binary dies.
type NATSServer struct {
	// URL is where clients connect, also after a restart.
	URL string

	t         testing.TB
	name, dir string
	cmd       *exec.Cmd
	release   func()
}

// NATS starts a single server. Each of config is a line for its configuration file, in
// which $dir is its folder. A later line replaces an earlier one with the same key.
func NATS(t testing.TB, config ...string) *NATSServer {
	t.Helper()
	s := newNATS(t, "single", freeAddresses(t, 1)[0], config)
	s.Start()
	return s
}

func newNATS(t testing.TB, name, address string, config []string) *NATSServer {
	t.Helper()
	Slow(t)
	s := &NATSServer{URL: "nats://" + address, t: t, name: name, dir: t.TempDir()}
	text := fmt.Sprintf("server_name: %s\nlisten: %q\ndir: %q\njetstream { store_dir: $dir }\n%s\n",
		name, address, s.dir, strings.Join(config, "\n"))
	if err := os.WriteFile(filepath.Join(s.dir, "config"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	return s
}

// Start starts a server that was killed, with the data that it had. It does
// nothing to one that runs.
func (s *NATSServer) Start() {
	s.t.Helper()
	if s.cmd != nil {
		return
	}
	cmd := exec.Command(Tool(s.t, "bin/nats-server"), "-c", filepath.Join(s.dir, "config"))
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd.Stderr = log
	cmd.Env = []string{}
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	s.release = func() {}
	s.release = tether(s.t, cmd.Process)
	await(s.t, "nats-server to start", func(context.Context) error {
		text, err := os.ReadFile(log.Name())
		if err == nil && !strings.Contains(string(text), "Server is ready") {
			err = fmt.Errorf("its log is:\n%s", text)
		}
		return err
	})
}

// AwaitDomain returns once a leaf node can reach the JetStream of a domain.
func (s *NATSServer) AwaitDomain(domain string) {
	s.t.Helper()
	await(s.t, "the domain "+domain, func(ctx context.Context) error {
		conn, err := nats.Connect(s.URL)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.RequestWithContext(ctx, "$JS."+domain+".API.INFO", nil)
		return err
	})
}

// Kill ends the server as a crash would. It does nothing to one that is dead.
func (s *NATSServer) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		s.release()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// A NATSCluster is three servers that replicate streams among them.
type NATSCluster struct {
	// URL names all the nodes.
	URL   string
	Nodes []*NATSServer

	t testing.TB
}

// Cluster starts a cluster, and returns once it can hold three replicas.
func Cluster(t testing.TB) *NATSCluster {
	t.Helper()
	const size = 3
	addresses := freeAddresses(t, 2*size)
	clients, routes := addresses[:size], addresses[size:]
	c := &NATSCluster{URL: "nats://" + strings.Join(clients, ",nats://"), t: t}
	name := "c" + rand.Text()
	for i := range size {
		config := fmt.Sprintf(`cluster { name: %s, listen: %q, routes: ["nats://%s"] }`,
			name, routes[i], strings.Join(routes, `", "nats://`))
		c.Nodes = append(c.Nodes, newNATS(t, fmt.Sprint("node", i), clients[i], []string{config}))
		c.Nodes[i].Start()
	}
	c.await("the cluster to form", func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: size})
		return err
	})
	return c
}

// Leader returns the running node that leads a stream, once there is one.
func (c *NATSCluster) Leader(stream string) (leader *NATSServer) {
	c.t.Helper()
	c.await("a leader of "+stream, func(ctx context.Context, js jetstream.JetStream) error {
		s, err := js.Stream(ctx, stream)
		if err != nil {
			return err
		}
		group := s.CachedInfo().Cluster
		for _, node := range c.Nodes {
			if group != nil && node.name == group.Leader && node.cmd != nil {
				leader = node
				return nil
			}
		}
		return fmt.Errorf("its group is %+v", group)
	})
	return leader
}

func (c *NATSCluster) await(what string, try func(context.Context, jetstream.JetStream) error) {
	c.t.Helper()
	await(c.t, what, func(ctx context.Context) error {
		conn, err := nats.Connect(c.URL)
		if err != nil {
			return err
		}
		defer conn.Close()
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		return try(ctx, js)
	})
}

// await polls another process until try succeeds.
func await(t testing.TB, what string, try func(context.Context) error) {
	t.Helper()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for start := time.Now(); ; <-tick.C {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Since(start) > natsPatience {
			t.Fatalf("testenv: waiting for %s: %v", what, err)
		}
	}
}

// freeAddresses returns n different loopback addresses that nothing listens on.
func freeAddresses(t testing.TB, n int) []string {
	t.Helper()
	addresses := make([]string, n)
	for i := range addresses {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		addresses[i] = l.Addr().String()
	}
	return addresses
}

// Dir returns the folder that holds the server's files.
func (s *NATSServer) Dir() string { return s.dir }
