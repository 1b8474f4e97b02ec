package stenotest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/golden"
)

const goldenSuffix = ".golden.jsonl"

// GoldenOptions configures [Golden]. A zero field means its default.
type GoldenOptions struct {
	// Recorder is the daemon's own options, such as Redact and NoEphemeral. Emit and
	// Offline are set for the replay. With an OnBadLine, a line that has to be skipped
	// is reported there (the first 20 of a capture) and does not fail the test.
	Recorder steno.Options
	// Dir is the folder of the golden files. By default they lie beside the captures.
	Dir string
	// Only names the captures to replay, without their suffix. The default is all.
	Only []string
}

// Golden replays each capture in dir and its subfolders as a subtest, and
// compares the transcript with the golden file NAME.golden.jsonl. A capture is
// NAME.jsonl or NAME.jsonl.gz. It holds what Codex wrote, with the client's side
// in the same file or in an optional NAME.client.jsonl. opts may be nil.
//
// Run the test with STENO_UPDATE=1 in the environment to write the golden files.
// Each has an envelope a line, without its null and false members, and with a
// string over 4 KiB reduced to its ends and a checksum.
//
// The test fails if a transcript differs, and also if there is no capture, a golden
// file is missing or has no capture, or a line of a capture has to be skipped.
func Golden(t *testing.T, dir string, opts *GoldenOptions) {
	t.Helper()
	opts = cmp.Or(opts, &GoldenOptions{})
	goldenDir := cmp.Or(opts.Dir, dir)
	captures, err := findCaptures(dir)
	check(t, "finding captures", err)
	if len(captures) == 0 {
		t.Fatalf("stenotest: %s has no capture (NAME.jsonl or NAME.jsonl.gz)", dir)
	}
	names := opts.Only
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(captures))
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			files := captures[name]
			if files.stream == "" {
				t.Fatalf("stenotest: %s has no %s.jsonl or %[2]s.jsonl.gz", dir, name)
			}
			got, err := files.replay(t.Context(), opts.Recorder)
			check(t, "replaying", err)
			if err := golden.Compare(filepath.Join(goldenDir, name+goldenSuffix), got, golden.Diff); err != nil {
				t.Errorf("stenotest: %v", err)
			}
		})
	}
	err = fs.WalkDir(os.DirFS(goldenDir), ".", func(path string, _ fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(path, goldenSuffix); ok && captures[name].stream == "" {
			t.Errorf("stenotest: %s has no capture (remove it, or put the capture back)", filepath.Join(goldenDir, path))
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) { // each subtest has said so
		check(t, "finding golden files", err)
	}
}

// captureFiles are the paths of one capture.
type captureFiles struct{ stream, client string }

// findCaptures returns the captures under dir, by their names with slashes.
func findCaptures(dir string) (map[string]captureFiles, error) {
	captures := map[string]captureFiles{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		name, ok := strings.CutSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl")
		if !ok || entry.IsDir() || strings.HasSuffix(path, goldenSuffix) {
			return nil
		}
		name, isClient := strings.CutSuffix(name, ".client")
		files := captures[name]
		slot := &files.stream
		if isClient {
			slot = &files.client
		}
		if *slot != "" {
			return fmt.Errorf("%s is there both plain and compressed (keep one)", *slot)
		}
		*slot = filepath.Join(dir, path)
		captures[name] = files
		return nil
	})
	return captures, err
}

// replay returns the transcript as a golden file holds it.
func (f captureFiles) replay(ctx context.Context, options steno.Options) (string, error) {
	var faults []error
	report := func(err *capture.LineError) { faults = append(faults, err) }
	c := capture.Capture{OnBadLine: report, OnMismatch: report}
	if options.OnBadLine != nil {
		c.OnBadLine = func(err *capture.LineError) { options.OnBadLine(err) }
	}
	for path, into := range map[string]*capture.File{f.stream: &c.Stream, f.client: &c.Client} {
		if path == "" {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		*into = capture.File{Name: path, Reader: file}
	}
	var lines []byte
	_, err := capture.Replay(ctx, c, steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) (err error) {
		for i := 0; i < len(batch) && err == nil; i++ {
			lines, err = golden.Line(lines, &batch[i])
		}
		return err
	}), options)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.stream, err)
	}
	return string(lines), errors.Join(faults...)
}
