package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// complete says how the shell completes the value of a flag of cmd.
func complete(cmd *cobra.Command, flag string, values cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, values); err != nil {
		panic(err) // the flag is not defined
	}
}

// A nonEmpty is the value of a flag that cannot be empty, so that a script's unset
// variable does not pass for the default.
type nonEmpty string

func bindString(cmd *cobra.Command, value *string, flag, usage string) {
	cmd.Flags().Var((*nonEmpty)(value), flag, usage)
}

func (n *nonEmpty) String() string { return string(*n) }
func (n *nonEmpty) Type() string   { return "string" }

func (n *nonEmpty) Set(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	*n = nonEmpty(value)
	return nil
}

// A choice is the value of a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

func bindChoice(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	cmd.Flags().Var(choice{value, words}, name, usage)
	complete(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

// A byteSize is the value of a flag such as 4096, 64K, 64MB or 64MiB. Every unit
// is a power of 1,024.
type byteSize int

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b%(1<<20) == 0 {
		return strconv.Itoa(int(*b>>20)) + "MiB"
	}
	return strconv.Itoa(int(*b))
}

func (b *byteSize) Set(value string) error {
	digits := strings.TrimRight(value, "bBiIkKmMgG ")
	shift, known := map[string]int{
		"": 0, "b": 0, "k": 10, "kb": 10, "kib": 10, "m": 20, "mb": 20, "mib": 20, "g": 30, "gb": 30, "gib": 30,
	}[strings.ToLower(strings.TrimSpace(value[len(digits):]))]
	n, err := strconv.Atoi(digits)
	if err != nil || !known || n <= 0 || n > math.MaxInt/2>>shift {
		return errors.New("a size is a whole number above 0, of bytes or with KiB, MiB or GiB")
	}
	*b = byteSize(n << shift)
	return nil
}

// seconds is a flag's time: a plain number of seconds, or one with a unit.
type seconds time.Duration

func (s *seconds) String() string { return fmt.Sprint(time.Duration(*s).Seconds()) }
func (s *seconds) Type() string   { return "seconds" }

func (s *seconds) Set(text string) error {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want a number of seconds, such as 30 or 0.5")
	}
	*s = seconds(d)
	return nil
}
