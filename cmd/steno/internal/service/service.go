// Package service runs a command for the user at login, under systemd or launchd.
package service

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A Command is what the service runs. Env holds KEY=VALUE, and may hold secrets.
type Command struct{ Args, Env []string }

// A Manager is a system's manager of a user's services.
type Manager struct {
	// File is where the service is described.
	File string
	// Log says where its messages go.
	Log string

	describe func(Command) string
	// start, stop and check are lists of commands. stop's may fail, as when it is not running.
	start, stop, check [][]string
}

// For returns the manager of a system, as runtime.GOOS names it.
func For(system string) (*Manager, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	switch system {
	case "linux":
		config, err := os.UserConfigDir()
		return systemd(config), err
	case "darwin":
		return launchd(home), nil
	}
	return nil, fmt.Errorf("there is no service on %s; have the system run steno watch at login", system)
}

func systemd(config string) *Manager {
	const unit = "steno.service"
	ctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	// systemd reads C's escapes in quotes. It expands % everywhere, and $ in a command's arguments.
	quote := func(s string) string { return strings.ReplaceAll(strconv.Quote(s), "%", "%%") }
	return &Manager{
		File:  filepath.Join(config, "systemd", "user", unit),
		Log:   "journalctl --user --unit " + unit,
		start: [][]string{ctl("daemon-reload"), ctl("enable", unit), ctl("restart", unit)},
		stop:  [][]string{ctl("disable", "--now", unit)},
		check: [][]string{ctl("is-active", unit)},
		describe: func(c Command) string {
			text := "[Unit]\nDescription=steno watch\n\n[Service]\nExecStart=" + quote(c.Args[0])
			for _, arg := range c.Args[1:] {
				text += " " + strings.ReplaceAll(quote(arg), "$", "$$")
			}
			for _, variable := range c.Env {
				text += "\nEnvironment=" + quote(variable)
			}
			return text + "\nRestart=on-failure\nRestartSec=10\n\n[Install]\nWantedBy=default.target\n"
		},
	}
}

func launchd(home string) *Manager {
	const label = "steno.watch"
	domain := fmt.Sprint("gui/", os.Getuid())
	file := filepath.Join(home, "Library", "LaunchAgents", label+".plist")
	log := filepath.Join(home, "Library", "Logs", "steno.log")
	element := func(name, content string) string {
		var text strings.Builder
		_ = xml.EscapeText(&text, []byte(content)) // a builder takes all
		return "<" + name + ">" + text.String() + "</" + name + ">\n"
	}
	return &Manager{
		File:  file,
		Log:   log,
		start: [][]string{{"launchctl", "bootstrap", domain, file}},
		stop:  [][]string{{"launchctl", "bootout", domain + "/" + label}},
		check: [][]string{{"launchctl", "print", domain + "/" + label}},
		describe: func(c Command) string {
			text := xml.Header + "<plist version=\"1.0\"><dict>\n" + element("key", "Label") + element("string", label)
			text += element("key", "ProgramArguments") + "<array>\n"
			for _, arg := range c.Args {
				text += element("string", arg)
			}
			text += "</array>\n" + element("key", "EnvironmentVariables") + "<dict>\n"
			for _, variable := range c.Env {
				key, value, _ := strings.Cut(variable, "=")
				text += element("key", key) + element("string", value)
			}
			text += "</dict>\n" + element("key", "StandardErrorPath") + element("string", log)
			return text + element("key", "RunAtLoad") + "<true/>\n" + element("key", "KeepAlive") + "<true/>\n</dict></plist>\n"
		},
	}
}

// Install describes the service in a file that only the user can read, and starts it in
// place of an earlier one. If it does not start, the file is removed.
func (m *Manager) Install(ctx context.Context, c Command) error {
	if err := m.Uninstall(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(m.File), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(m.File, []byte(m.describe(c)), 0o600); err != nil {
		return err
	}
	if err := run(ctx, m.start); err != nil {
		return errors.Join(err, m.Uninstall(ctx))
	}
	return nil
}

// Uninstall stops the service and removes it. Without one, the error wraps [fs.ErrNotExist].
func (m *Manager) Uninstall(ctx context.Context) error {
	if _, err := os.Stat(m.File); err != nil {
		return err
	}
	_ = run(ctx, m.stop)
	return os.Remove(m.File)
}

// Check returns nil if the service runs. Without one, the error wraps [fs.ErrNotExist].
func (m *Manager) Check(ctx context.Context) error {
	if _, err := os.Stat(m.File); err != nil {
		return err
	}
	return run(ctx, m.check)
}

func run(ctx context.Context, commands [][]string) error {
	for _, args := range commands {
		if output, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %s", strings.Join(args, " "), strings.TrimSpace(fmt.Sprintf("%.300s (%v)", output, err)))
		}
	}
	return nil
}
