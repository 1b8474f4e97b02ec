package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// CheckCodex has the Codex program bin, a path or a name in PATH, generate its
// schema with the experimental parts, and reports on that. Codex runs in a scratch
// home, and sees none of the caller's configuration, keys or environment but PATH.
func CheckCodex(ctx context.Context, bin string) (_ *Report, err error) {
	scratch, err := os.MkdirTemp("", "steno-schema-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	out, err := generate(ctx, bin, scratch, "--experimental")
	if err != nil {
		return nil, err
	}
	report, err := check(os.DirFS(out), true)
	if err != nil {
		return nil, fmt.Errorf("what %s generated: %w", bin, err)
	}
	return report, nil
}

// generate returns the folder, inside home, that bin has written its schema to.
func generate(ctx context.Context, bin, home string, flags ...string) (string, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return "", err
	}
	out := filepath.Join(home, "schema")
	cmd := exec.CommandContext(ctx, bin, append([]string{"app-server", "generate-json-schema", "--out", out}, flags...)...)
	// npm's launcher needs PATH to find Node.js. On Windows, exec adds SYSTEMROOT.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USERPROFILE=" + home, "CODEX_HOME=" + home}
	cmd.WaitDelay = time.Second
	said, err := cmd.CombinedOutput()
	if err == nil {
		return out, nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if said := bytes.TrimSpace(said); len(said) > 0 {
		err = fmt.Errorf("%w: %s", err, said[max(0, len(said)-1000):])
	}
	return "", fmt.Errorf("%s app-server generate-json-schema: %w", bin, err)
}
