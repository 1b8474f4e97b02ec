package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/schema"
)

type checkFlags struct {
	codex, schema, client string
	json                  bool
	maxLine               byteSize
}

func newCheckCommand() *cobra.Command {
	flags := checkFlags{maxLine: lines.DefaultMax}
	cmd := &cobra.Command{
		Use:   "check [flags] [FILE|-]",
		Short: "Say whether it is safe to upgrade Codex",
		Long: `Check holds what steno reads against the protocol schema of a Codex, by default the
one in PATH. New item types, notifications and server requests are warnings. If
something that steno reads is removed or has another type, the exit status is 1.

With FILE it reports the drift in a capture instead, in any form that replay reads.
Unknown methods and item types are warnings. An unexpected value in a field that
steno reads, or a line that is no message, makes the exit status 1.`,
		Example: `  # Try a new Codex before you install it
  steno check --codex ./node_modules/.bin/codex

  # The same from its schema, for a script
  codex app-server generate-json-schema --experimental --out schema
  steno check --schema schema --json

  # See what steno does not know in a capture
  steno check server.jsonl`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("check takes at most one FILE, and got %d", len(args))
			}
			return nil
		},
		RunE: flags.check,
	}
	bindCodex(cmd, &flags.codex)
	bindString(cmd, &flags.schema, "schema", "the folder `DIR` that Codex generated its JSON Schema into")
	bindJSON(cmd, &flags.json)
	bindString(cmd, &flags.client, "client", "with a capture, the `FILE` of what the client sent")
	cmd.Flags().Var(&flags.maxLine, "max-line", "with a capture, skip a line longer than this `SIZE`")
	cmd.MarkFlagsMutuallyExclusive("codex", "schema")
	complete(cmd, "schema", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return cmd
}

func (f *checkFlags) check(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	switch {
	case len(args) == 1 && (given("codex") || given("schema")):
		return usagef("give only one of FILE, --codex and --schema")
	case len(args) == 1:
		return f.checkCapture(cmd, args[0])
	case given("client") || given("max-line"):
		return usagef("--client and --max-line need a FILE")
	}
	report, err := f.schemaReport(cmd)
	if err != nil {
		return err
	}
	var text []string
	for _, group := range []struct {
		label    string
		findings []schema.Finding
	}{{"not checked", report.Unchecked}, {"warning", report.New}, {"breaking", report.Breaking}} {
		for _, finding := range group.findings {
			text = append(text, group.label+": "+finding.String())
		}
	}
	var verdict error
	if report.Safe() {
		text = append(text, "Safe: nothing that steno reads is removed or retyped; "+count(len(report.New), "warning")+".")
	} else {
		verdict = errors.New("not safe: " + count(len(report.Breaking), "breaking change") + " in what steno reads")
	}
	return errors.Join(f.print(cmd.OutOrStdout(), text, struct {
		Safe bool `json:"safe"`
		*schema.Report
	}{report.Safe(), report}), verdict)
}

func (f *checkFlags) schemaReport(cmd *cobra.Command) (*schema.Report, error) {
	if f.schema == "" {
		report, err := schema.CheckCodex(cmd.Context(), f.codex)
		return report, adviseInstall(err)
	}
	info, err := os.Stat(f.schema)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", f.schema, cause.Err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s: is a file (--schema takes the folder that holds the schema)", f.schema)
	}
	report, err := schema.Check(os.DirFS(f.schema))
	if errors.Is(err, schema.ErrNoSchema) {
		err = fmt.Errorf(`%w (write one with "codex app-server generate-json-schema --experimental --out DIR")`, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.schema, err)
	}
	return report, nil
}

// print writes a report: as its lines of text, or with --json as its value.
func (f *checkFlags) print(stdout io.Writer, text []string, value any) error {
	if f.json {
		return printJSON(stdout, value)
	}
	var out strings.Builder
	for _, line := range text {
		out.WriteString(render.Harmless(strings.ReplaceAll(line, "\n", `\n`)) + "\n")
	}
	_, err := io.WriteString(stdout, out.String())
	return err
}
