package history

import (
	"bytes"
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
)

// rollout fetches the thread's files, joined in their order. A revert begins a new
// one, named for the thread and then, after an underscore, for itself.
func (t *Thread) rollout(ctx context.Context, call Call) (io.Reader, error) {
	last, err := fetch(ctx, call, t.Path)
	if err != nil {
		return nil, err
	}
	var parts []io.Reader
	if t.part(t.Path) != "" {
		// If one cannot be had, the transcript says that the thread's beginning is missing.
		for _, name := range t.earlier(ctx, call) {
			part, err := fetch(ctx, call, name)
			if err != nil {
				return last, nil //nolint:nilerr // see above
			}
			parts = append(parts, part, strings.NewReader("\n"))
		}
	}
	return io.MultiReader(append(parts, last)...), nil
}

// fetch returns the text of a file, which Codex may have compressed since it was named.
func fetch(ctx context.Context, call Call, name string) (io.Reader, error) {
	var file struct{ DataBase64 []byte }
	err := call(ctx, "fs/readFile", object{"path": name}, &file)
	if err != nil && !strings.HasSuffix(name, zst) && call(ctx, "fs/readFile", object{"path": name + zst}, &file) == nil {
		name += zst
		err = nil
	}
	if err != nil {
		return nil, err
	}
	packed := bytes.NewReader(file.DataBase64)
	if !strings.HasSuffix(name, zst) {
		return packed, nil
	}
	// With no concurrency, the decoder starts nothing that would need closing.
	return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
}

const zst = ".zst"

// part returns the id that a revert gave a file of the thread, by which the files
// sort. The first has none.
func (t *Thread) part(name string) string {
	_, id, _ := strings.Cut(strings.TrimSuffix(path.Base(name), zst), t.ID+"_")
	return id
}

// earlier returns the thread's files before its present one, oldest first, or none if
// the first is not found. Each lies in sessions/YEAR/MONTH/DAY, by the server's local time.
func (t *Thread) earlier(ctx context.Context, call Call) (names []string) {
	root := path.Join(slashed(t.Path), "../../../..")
	since := path.Join(root, time.Unix(t.CreatedAt, 0).UTC().AddDate(0, 0, -1).Format("2006/01/02"))
	var search func(folder string, depth int) bool
	search = func(folder string, depth int) bool {
		var listing struct {
			Entries []struct {
				FileName    string
				IsDirectory bool
			}
		}
		if call(ctx, "fs/readDirectory", object{"path": folder}, &listing) != nil {
			return false
		}
		for _, e := range listing.Entries {
			switch name := path.Join(folder, e.FileName); {
			case !e.IsDirectory:
				if strings.Contains(e.FileName, t.ID) && strings.HasSuffix(strings.TrimSuffix(name, zst), ".jsonl") && t.part(name) < t.part(t.Path) {
					names = append(names, name)
				}
			case depth > 0 && (name >= since || strings.HasPrefix(since, name)) && !search(name, depth-1):
				return false
			}
		}
		return true
	}
	if path.Base(root) != "sessions" || !search(root, 3) {
		return nil
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(t.part(a), t.part(b)) })
	names = slices.CompactFunc(names, func(a, b string) bool { return t.part(a) == t.part(b) })
	if len(names) == 0 || t.part(names[0]) != "" {
		return nil
	}
	return names
}

// slashed gives a path on a drive of a Windows server the slashes that it also takes.
func slashed(name string) string {
	if plain := strings.TrimPrefix(name, `\\?\`); strings.Index(plain, `:\`) == 1 {
		return strings.ReplaceAll(plain, `\`, "/")
	}
	return name
}
