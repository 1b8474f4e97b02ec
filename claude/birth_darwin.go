package claude

import (
	"syscall"
	"time"
)

// birthTime returns when a file was made, or zero.
func birthTime(path string) time.Time {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Birthtimespec.Unix())
}
