package claude

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a file was made, or zero if the file system does not say.
func birthTime(path string) time.Time {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
