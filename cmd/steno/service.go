package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steno/steno/cmd/steno/internal/service"
)

func newServiceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Run steno watch at login",
		Long: `Run steno watch for this user at login, under systemd or launchd. install takes the
flags of watch, and keeps this shell's settings for steno, NATS and the agents' folders.`,
		Example: `  steno service install --serve 7836
  steno service status`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("service needs install, status or uninstall") },
	}
	var flags watchFlags
	install := serviceAction("install [flags]", "Install the service and start it", flags.install)
	flags.bind(install)
	cmd.AddCommand(install,
		serviceAction("status", "Exit 0 if the service is running", func(cmd *cobra.Command, m *service.Manager) error {
			if err := m.Check(cmd.Context()); err != nil {
				return fmt.Errorf("the service is not running (its messages: %s): %w", m.Log, err)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "running, from %s; its messages: %s\n", m.File, m.Log)
			return err
		}),
		serviceAction("uninstall", "Stop the service and remove it; the store stays", func(cmd *cobra.Command, m *service.Manager) error {
			return m.Uninstall(cmd.Context())
		}))
	return cmd
}

func serviceAction(use, short string, act func(*cobra.Command, *service.Manager) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: onlyFlags, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := service.For(runtime.GOOS)
			if err != nil {
				return err
			}
			err = act(cmd, m)
			if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == m.File && errors.Is(err, fs.ErrNotExist) {
				return errors.New("the service is not installed (steno service install does that)")
			}
			return err
		},
	}
}

var (
	// A service has none of the shell's environment, nor its folder.
	keptVariables = regexp.MustCompile(`^(STENO_\w+|NATS_\w+|OTEL_EXPORTER_OTLP_HEADERS|CODEX_HOME|CLAUDE_CONFIG_DIR|XDG_(DATA|CONFIG)_HOME|SSL_CERT_(FILE|DIR))=.`)
	pathSettings  = regexp.MustCompile(`^(--store|--forward-token-file|STENO_STORE|CODEX_HOME|CLAUDE_CONFIG_DIR|NATS_(CREDS|NKEY|CA|CERT|KEY))$`)
)

// setting returns name=value, with a path made absolute.
func setting(name, value string) string {
	if pathSettings.MatchString(name) && value != defaultStore && !urlScheme.MatchString(value) {
		if absolute, err := filepath.Abs(value); err == nil {
			value = absolute
		}
	}
	return name + "=" + value
}

func (f *watchFlags) install(cmd *cobra.Command, m *service.Manager) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if strings.Contains(self, "go-build") {
		return errors.New("go run's copy of steno does not last; install steno with go install first")
	}
	if _, err := f.site.forward.token(); err != nil { // or the service would fail at each start, unseen
		return err
	}
	c := service.Command{Args: []string{self, "watch"}}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(interface{ each() []string }); ok {
			values = repeated.each()
		}
		for _, value := range values {
			c.Args = append(c.Args, setting("--"+flag.Name, value))
		}
	})
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); keptVariables.MatchString(variable) {
			c.Env = append(c.Env, setting(name, value))
		}
	}
	if f.site.address != "" && os.Getenv(siteTokenVariable) == "" {
		c.Env = append(c.Env, siteTokenVariable+"="+randomSiteToken()) // so that the link outlasts a restart
	}
	if err := m.Install(cmd.Context(), c); err != nil {
		return err
	}
	warnf(cmd.ErrOrStderr(), "installed %s; steno status says how it is doing", m.File)
	if f.site.address != "" && os.Getenv(siteTokenVariable) == "" {
		warnf(cmd.ErrOrStderr(), "watch at http://%s/#token=%s", f.site.address, randomSiteToken())
	}
	return nil
}
