package main

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for --tz on a machine without a zone database

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/store"
)

// filterFlags select threads, for list, usage, search and rm.
type filterFlags struct {
	since, until          moment
	zone                  zone
	project, agent, model string
	labels                labels
}

func (f *filterFlags) bind(cmd *cobra.Command) {
	cmd.Flags().Var(&f.since, "since", "only from `WHEN` on: 36h, 7d, 2w, 2026-01-31 or an RFC 3339 time")
	cmd.Flags().Var(&f.until, "until", "only before `WHEN`; a date includes its day")
	cmd.Flags().Var(&f.zone, "tz", "take dates to be in `ZONE`, such as Europe/Oslo (default the local one)")
	bindString(cmd, &f.project, "project", "only the git repository or folder `NAME`, such as shop or .")
	bindString(cmd, &f.agent, "agent", "only the agent `NAME`, such as codex")
	bindString(cmd, &f.model, "model", "only the model `NAME`")
	cmd.Flags().Var(&f.labels, "label", "only threads with the label `KEY=VALUE`; may be repeated")
	complete(cmd, "since", cobra.FixedCompletions([]cobra.Completion{"1h", "24h", "7d", "30d"}, cobra.ShellCompDirectiveNoFileComp))
	for _, flag := range []string{"until", "tz", "agent", "model", "label"} {
		complete(cmd, flag, cobra.NoFileCompletions)
	}
}

func (f *filterFlags) query() (q store.Query, err error) {
	now := time.Now().In(f.zone.location())
	q = store.Query{Since: f.since.start(now), Until: f.until.end(now), Project: f.project, Agent: f.agent, Model: f.model, Labels: f.labels}
	if !q.Since.IsZero() && !q.Until.IsZero() && !q.Since.Before(q.Until) {
		return q, usagef("--since %s is not before --until %s", f.since, f.until)
	}
	if first, _, _ := strings.Cut(filepath.ToSlash(q.Project), "/"); first == "." || first == ".." {
		q.Project, err = filepath.Abs(q.Project)
	}
	return q, err
}

// given reports whether any filter narrows the threads.
func (f *filterFlags) given() bool {
	return cmp.Or(string(f.since), string(f.until), f.project, f.agent, f.model) != "" || len(f.labels) > 0
}

// A moment is the value of a flag that takes a time, or how long ago that was. It stays
// text until the zone is known.
type moment string

func (m *moment) Type() string   { return "time" }
func (m *moment) String() string { return string(*m) }

func (m *moment) Set(value string) error {
	*m = moment(strings.TrimSpace(value))
	_, err := parseMoment(string(*m), time.Now())
	return err
}

// start returns the time, in the zone of now unless it names one; zero if it is not set.
func (m *moment) start(now time.Time) time.Time {
	at, _ := parseMoment(string(*m), now) // Set has checked it
	return at
}

// end is start, but for a date, whose whole day it includes.
func (m *moment) end(now time.Time) time.Time {
	if _, err := time.Parse(time.DateOnly, string(*m)); err == nil {
		return m.start(now).AddDate(0, 0, 1)
	}
	return m.start(now)
}

func parseMoment(value string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(value); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		digits, ok := strings.CutSuffix(value, suffix)
		if n, err := strconv.ParseFloat(digits, 64); ok && err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
			return now.Add(-time.Duration(n * float64(unit))), nil
		}
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(value, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("give a duration such as 36h or 7d, or a date such as 2026-01-31")
}

// A zone is the value of a flag that names a time zone.
type zone struct{ named *time.Location }

func (z *zone) Type() string             { return "zone" }
func (z *zone) location() *time.Location { return cmp.Or(z.named, time.Local) }

func (z *zone) String() string {
	if z.named == nil {
		return ""
	}
	return z.named.String()
}

func (z *zone) Set(name string) (err error) {
	z.named, err = time.LoadLocation(name)
	if err != nil || name == "" {
		return errors.New("give a zone such as UTC or Europe/Oslo")
	}
	return nil
}

// labels is the value of a flag that takes KEY=VALUE, once for each label.
type labels map[string]string

func (l *labels) Type() string { return "label" }

func (l *labels) String() string { return strings.Join(l.each(), " ") }

func (l *labels) each() (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(*l)) {
		pairs = append(pairs, key+"="+(*l)[key])
	}
	return pairs
}

func (l *labels) Set(pair string) error {
	key, value, _ := strings.Cut(pair, "=")
	key = strings.TrimSpace(key)
	value = strings.TrimSpace(value)
	if value == "" {
		return errors.New("a label is KEY=VALUE, such as tenant=acme")
	}
	if old, given := (*l)[key]; given && old != value {
		return errors.New("a thread has one value for each key")
	}
	if *l == nil {
		*l = labels{}
	}
	(*l)[key] = value
	return steno.CheckLabels(*l)
}
