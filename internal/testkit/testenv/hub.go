package testenv

import (
	"bytes"
	"encoding/hex"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// HubToken is the bearer token that a [Hub] takes.
const HubToken = "hub-token"

// A Hub is a real ASP.NET Core hub that answers as Capacitor is known to.
type Hub struct {
	// Address is HOST:PORT.
	Address string
	folder  string
}

// FreeAddress returns a port on loopback that nothing listens on.
func FreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// AwaitListener returns once something listens on address.
func AwaitListener(t testing.TB, address string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close() // nothing was written
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// NewHub returns a hub that has not been started.
func NewHub(t testing.TB) *Hub { return &Hub{Address: FreeAddress(t), folder: t.TempDir()} }

// Start returns once the hub listens. What it has stored outlasts a kill.
func (h *Hub) Start(t testing.TB) (kill func()) {
	t.Helper()
	cmd := exec.Command(Tool(t, "dotnet/lib/dotnet/dotnet"), Tool(t, "hub/hub.dll"), "http://"+h.Address, h.folder, HubToken)
	cmd.Dir = h.folder
	cmd.Env = []string{"HOME=" + h.folder, "DOTNET_EnableDiagnostics=0", "DOTNET_hostBuilder:reloadConfigOnChange=false"}
	_, kill = Spawn(t, cmd)
	t.Cleanup(kill)
	AwaitListener(t, h.Address)
	return kill
}

// Stored returns the JSON lines that the hub has stored of a thread.
func (h *Hub) Stored(threadID string) []byte {
	data, _ := os.ReadFile(filepath.Join(h.folder, hex.EncodeToString([]byte(threadID))+".jsonl")) // there may be none
	return data
}

// Calls returns the name of each call so far.
func (h *Hub) Calls() (names []string) {
	data, _ := os.ReadFile(filepath.Join(h.folder, "calls")) // there may be none
	for name := range bytes.FieldsSeq(data) {
		names = append(names, string(name))
	}
	return names
}
