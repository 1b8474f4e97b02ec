package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/store"
)

// A Grouping says what the rows of a [Usage] stand for.
type Grouping string

// The groupings, with [ByLabel]. A week is named by its Monday.
const (
	ByModel   Grouping = "model"
	ByThread  Grouping = "thread"
	ByDay     Grouping = "day"
	ByWeek    Grouping = "week"
	ByMonth   Grouping = "month"
	ByProject Grouping = "project"
	ByAgent   Grouping = "agent"
)

const labelPrefix = "label:"

// ByLabel groups by the value that threads have for a label.
func ByLabel(key string) Grouping { return Grouping(labelPrefix + key) }

// ParseGroupings reads a list such as "week,label:tenant".
func ParseGroupings(list string) ([]Grouping, error) {
	var all []Grouping
	for name := range strings.SplitSeq(list, ",") {
		g := Grouping(strings.TrimSpace(name))
		isLabel := strings.HasPrefix(string(g), labelPrefix) && g != labelPrefix
		switch {
		case !isLabel && !g.OverTime() && !slices.Contains([]Grouping{ByModel, ByThread, ByProject, ByAgent}, g):
			return nil, fmt.Errorf("%q is none of model, thread, day, week, month, project, agent and label:KEY", g)
		case slices.Contains(all, g):
			return nil, fmt.Errorf("%q is given twice", g)
		}
		all = append(all, g)
	}
	return all, nil
}

// OverTime reports whether g is by day, week or month.
func (g Grouping) OverTime() bool { return g == ByDay || g == ByWeek || g == ByMonth }

func (g Grouping) key(t *store.Thread, c *store.Charge, cal *calendar) string {
	switch g {
	case ByModel:
		return c.Model
	case ByThread:
		return t.ID
	case ByProject:
		return t.Project
	case ByAgent:
		return t.Agent
	case ByDay:
		return cal.on(c.Time).day
	case ByWeek:
		return cal.on(c.Time).week
	case ByMonth:
		return cal.on(c.Time).month
	}
	return t.Labels[strings.TrimPrefix(string(g), labelPrefix)]
}

// A calendar names the day, week and month of a time. It keeps the last day's names,
// since bills come in runs.
type calendar struct {
	zone *time.Location
	last date
}

type date struct {
	year, yearDay    int
	day, week, month string
}

func (c *calendar) on(at time.Time) date {
	if at.IsZero() {
		return date{}
	}
	at = at.In(c.zone)
	if at.Year() != c.last.year || at.YearDay() != c.last.yearDay {
		// Noon in UTC has the same date, and no change of the clocks.
		noon := time.Date(at.Year(), at.Month(), at.Day(), 12, 0, 0, 0, time.UTC)
		monday := noon.AddDate(0, 0, -(int(noon.Weekday())+6)%7)
		c.last = date{at.Year(), at.YearDay(), noon.Format(time.DateOnly), monday.Format(time.DateOnly), noon.Format("2006-01")}
	}
	return c.last
}
