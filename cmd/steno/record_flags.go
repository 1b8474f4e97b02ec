package main

import (
	"errors"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
)

// recordFlags are the flags of every command that records.
type recordFlags struct {
	off     bool
	secrets patterns
	labels  labels
}

func (f *recordFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.off, "no-redact", false, "keep the keys, tokens and passwords that are otherwise taken out")
	cmd.Flags().Var(&f.secrets, "redact", "also take out what matches `REGEXP` (may be repeated)")
	cmd.MarkFlagsMutuallyExclusive("no-redact", "redact")
	cmd.Flags().Var(&f.labels, "label", "label the threads with `KEY=VALUE` (may be repeated)")
	complete(cmd, "label", cobra.NoFileCompletions)
	complete(cmd, "redact", cobra.NoFileCompletions)
}

// apply puts the flags into a recorder's options.
func (f *recordFlags) apply(opts *steno.Options) {
	opts.NoRedact = f.off
	opts.Secrets = f.secrets
	opts.Labels = f.labels
}

// patterns is the value of a flag that takes a regular expression each time it is given.
type patterns []*regexp.Regexp

func (p *patterns) String() string { return "" }
func (p *patterns) Type() string   { return "regexp" }

func (p *patterns) each() (texts []string) {
	for _, pattern := range *p {
		texts = append(texts, pattern.String())
	}
	return texts
}

func (p *patterns) Set(text string) error {
	pattern, err := regexp.Compile(text)
	if err != nil {
		return err
	}
	if pattern.MatchString("") {
		return errors.New("it matches empty text")
	}
	*p = append(*p, pattern)
	return nil
}
