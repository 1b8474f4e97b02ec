//go:build !linux && !darwin && !windows

package claude

import "time"

func birthTime(string) time.Time { return time.Time{} }
