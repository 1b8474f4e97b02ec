package wirecompat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// CheckLines holds an encoder's output against the contract, and returns the
// first fault. The output is whole transcripts, an envelope to a line; threads are
// told apart by thread_id. It is stricter than a [Server], which would read a
// misspelt member as absent and skip a misspelt kind.
func CheckLines(lines []byte) error {
	next, n := map[string]int64{}, 0
	for line := range bytes.Lines(lines) {
		n++
		if err := checkLine(line, next); err != nil {
			return fmt.Errorf("wirecompat: line %d: %w", n, err)
		}
	}
	if n == 0 {
		return errors.New("wirecompat: there is no envelope to check")
	}
	return nil
}

func checkLine(line []byte, next map[string]int64) error {
	r, err := decode(line, false)
	if err != nil {
		return err
	}
	if err := errors.Join(checkNames(&r), checkValues(&r)); err != nil {
		return err
	}
	var place struct {
		Thread string `json:"thread_id"`
	}
	if err := json.Unmarshal(line, &place); err != nil {
		return err
	}
	var want int64
	if !r.Ephemeral {
		want = next[place.Thread]
		next[place.Thread]++
	}
	switch {
	case r.Seq != want:
		return fmt.Errorf("seq is %d, want %d", r.Seq, want)
	case (want == 0 && !r.Ephemeral) != (r.Kind == "session_started"):
		return fmt.Errorf("%s at seq %d: a thread has one session_started, at seq 0", r.Kind, r.Seq)
	}
	return nil
}

func checkNames(r *Record) error {
	d := json.NewDecoder(bytes.NewReader(r.Raw))
	if _, err := d.Token(); err != nil {
		return err
	}
	for i, m := range r.members() {
		if name, _ := d.Token(); name != m.name {
			return fmt.Errorf("member %d is %v, want %s", i+1, name, m.name)
		}
		if err := d.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}

func checkValues(r *Record) error {
	if r.ContractVersion != 1 {
		return fmt.Errorf("contract_version is %d, want 1", r.ContractVersion)
	}
	if !knows(r.Kind, false) && !slices.Contains(addedKinds, r.Kind) {
		return fmt.Errorf("kind %q is not in the contract", r.Kind)
	}
	if in := r.ToolInputJSON; in != nil && (!json.Valid([]byte(*in)) || !strings.HasPrefix(strings.TrimSpace(*in), "{")) {
		return errors.New("tool_input_json does not hold a JSON object")
	}
	if stamp := r.TimestampISO; stamp != nil {
		const layout = "2006-01-02T15:04:05.0000000-07:00"
		if at, err := time.Parse(layout, *stamp); err != nil || at.UTC().Format(layout) != *stamp {
			return fmt.Errorf("timestamp_iso %q is not UTC in the layout %s", *stamp, layout)
		}
	}
	return nil
}
