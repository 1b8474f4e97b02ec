package report

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// WriteCSV writes a header and the rows, for a spreadsheet. A cost is empty unless all of
// its row has a price. Text that a spreadsheet would run as a formula gets an apostrophe.
func (u *Usage) WriteCSV(w io.Writer) error {
	header := strings.Split(u.By, ",")
	titled := slices.Contains(header, string(ByThread))
	if titled {
		header = append(header, "title")
	}
	records := [][]string{append(header, "input", "cached", "cache_write", "output", "reasoning",
		"cost_usd", "priced_cost_usd", "unpriced_models", "turns_with_unreported_usage")}
	for _, r := range u.Rows {
		var record []string
		for _, key := range r.Keys {
			record = append(record, asText(key))
		}
		if titled {
			record = append(record, asText(r.Title))
		}
		for _, n := range [...]int64{r.Tokens.Input, r.Tokens.Cached, r.Tokens.CacheWrite, r.Tokens.Output, r.Tokens.Reasoning} {
			record = append(record, strconv.FormatInt(n, 10))
		}
		priced := strconv.FormatFloat(r.PricedCost, 'f', 6, 64)
		whole := ""
		if r.Cost != nil {
			whole = priced
		}
		records = append(records, append(record, whole, priced, asText(strings.Join(r.Unpriced, "; ")), strconv.Itoa(r.Unreported)))
	}

	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	mark := ""
	if bytes.ContainsFunc(text.Bytes(), func(r rune) bool { return r > unicode.MaxASCII }) {
		mark = "\ufeff" // without it, Excel does not read UTF-8
	}
	_, err := io.WriteString(w, mark+text.String())
	return err
}

// asText puts s on one line without control characters, and keeps it from being a formula.
func asText(s string) string {
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if s != "" && strings.ContainsRune("=+-@", rune(s[0])) {
		return "'" + s
	}
	return s
}
