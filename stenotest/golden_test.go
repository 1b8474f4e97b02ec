package stenotest_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/stenotest"
)

// A user's own flag of this name would panic if the kit had one too.
var _ = flag.Bool("update", false, "unused")

// A folder is a temporary folder of captures.
type folder struct {
	*testing.T
	dir string
}

// pinned returns a folder with the capture "hello" and its golden file.
func pinned(t *testing.T) folder {
	f, r := folder{t, t.TempDir()}, corpus.Get(t, "0.177.3/hello")
	f.write("hello.jsonl", string(r.Stream(t)))
	f.write("hello.client.jsonl", string(r.Client(t)))
	f.update(nil)
	return f
}

func (f folder) update(opts *stenotest.GoldenOptions) {
	f.Run("update", func(t *testing.T) {
		t.Setenv("STENO_UPDATE", "1")
		stenotest.Golden(t, f.dir, opts)
	})
}

func (f folder) write(name, content string) {
	path := filepath.Join(f.dir, name)
	must(f.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must(f.T, os.WriteFile(path, []byte(content), 0o600))
}

func (f folder) read(name string) string {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	must(f.T, err)
	return string(content)
}

func (f folder) remove(names ...string) {
	for _, name := range names {
		must(f.T, os.Remove(filepath.Join(f.dir, name)))
	}
}

func (f folder) editGolden(edit func(lines []string) []string) {
	f.write("hello.golden.jsonl", strings.Join(edit(slices.Collect(strings.Lines(f.read("hello.golden.jsonl")))), ""))
}

func TestGoldenReadsEveryLayout(t *testing.T) {
	f := pinned(t)
	stream, client, want := f.read("hello.jsonl"), f.read("hello.client.jsonl"), f.read("hello.golden.jsonl")
	contains(t, "the golden file", want, corpus.Get(t, "0.177.3/hello").Truth(t).Threads[0].User[0])

	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(stream))
	must(t, err)
	must(t, w.Close())
	f.write("nested/zipped.jsonl.gz", zipped.String())
	f.write("nested/zipped.client.jsonl", client)
	f.write("both.jsonl", client+stream)
	f.update(nil)
	equal(t, "compressed", f.read("nested/zipped.golden.jsonl"), want)
	equal(t, "both directions", f.read("both.golden.jsonl"), want)

	f.write("hello.golden.jsonl", strings.ReplaceAll(want, "\n", "\r\n"))
	stenotest.Golden(t, f.dir, nil)
}

func TestGoldenUsesTheRecordersOptions(t *testing.T) {
	f := pinned(t)
	f.write("hello.jsonl", f.read("hello.jsonl")+"noise\n")
	var bad int
	f.update(&stenotest.GoldenOptions{Dir: filepath.Join(f.dir, "out"), Recorder: steno.Options{
		Redact:    func(e *envelope.Envelope) { e.Cwd = "hidden" },
		OnBadLine: func(error) { bad++ },
	}})
	contains(t, "the golden file", f.read("out/hello.golden.jsonl"), `"cwd":"hidden"`)
	equal(t, "bad lines", bad, 1)
}

func TestGoldenFails(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(folder)
		want  []string
	}{
		"changed_member": {func(f folder) {
			f.write("hello.jsonl", strings.ReplaceAll(f.read("hello.jsonl"), "/workspace/demo", "/elsewhere"))
		}, []string{"line 1: session_started", `"cwd"`, "/elsewhere", "STENO_UPDATE=1"}},
		"new_envelope": {func(f folder) {
			f.editGolden(func(l []string) []string { return l[:len(l)-1] })
		}, []string{"turn_ended", "is new"}},
		"lost_envelope": {func(f folder) {
			f.editGolden(func(l []string) []string { return append(l, l[0]) })
		}, []string{"session_started", "is missing"}},
		"order": {func(f folder) {
			f.editGolden(func(l []string) []string { l[0], l[1] = l[1], l[0]; return l })
		}, []string{"the order has changed"}},
		"broken_golden":  {func(f folder) { f.write("hello.golden.jsonl", "<<<<<<<\n") }, []string{"line 1 is not a JSON object"}},
		"missing_golden": {func(f folder) { f.remove("hello.golden.jsonl") }, []string{"hello.golden.jsonl is missing"}},
		"stale_golden":   {func(f folder) { f.write("gone.golden.jsonl", "") }, []string{"gone.golden.jsonl has no capture"}},
		"lone_client":    {func(f folder) { f.write("gone.client.jsonl", "") }, []string{"has no gone.jsonl"}},
		"two_forms":      {func(f folder) { f.write("hello.jsonl.gz", "") }, []string{"both plain and compressed"}},
		"empty_capture":  {func(f folder) { f.write("hello.jsonl", "") }, []string{"replaying", "hello.jsonl"}},
		"empty_folder": {func(f folder) {
			f.remove("hello.jsonl", "hello.client.jsonl", "hello.golden.jsonl")
		}, []string{"has no capture (NAME"}},
		"bad_line_when_updating": {func(f folder) {
			f.Setenv("STENO_UPDATE", "1")
			f.write("hello.jsonl", "noise\n"+f.read("hello.jsonl"))
		}, []string{"hello.jsonl:1:"}},
	} {
		t.Run(name, func(t *testing.T) {
			out := failing(t, "", func() {
				f := pinned(t)
				tc.spoil(f)
				stenotest.Golden(t, f.dir, nil)
			})
			for _, want := range tc.want {
				contains(t, "the output", out, want)
			}
		})
	}
}
