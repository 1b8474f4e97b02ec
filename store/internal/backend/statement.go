package backend

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"runtime"
	"sync"
	"time"

	"github.com/steno/steno/store"
)

// statementVersion changes with the encoding or with the rules of [store.Tally]. A
// statement of another version is made again.
const statementVersion = 1

// Statements returns the statement of each of threads: the one that is kept for it, if that
// decodes, and else one that it makes. It gives the encodings of those by their index.
func Statements(ctx context.Context, s store.Store, threads []store.Thread, kept [][]byte) ([]store.Statement, map[int][]byte, error) {
	statements := make([]store.Statement, len(threads))
	encodings := make([][]byte, len(threads))
	errs := make([]error, len(threads))
	cores := make(chan struct{}, runtime.GOMAXPROCS(0)) // decoding envelopes is most of the work
	var wg sync.WaitGroup
	for i, t := range threads {
		var ok bool
		statements[i], ok = DecodeStatement(kept[i], t)
		if ok {
			continue
		}
		cores <- struct{}{}
		wg.Go(func() {
			statements[i], encodings[i], errs[i] = readStatement(ctx, s, t)
			<-cores
		})
	}
	wg.Wait()
	made := map[int][]byte{}
	for i, encoding := range encodings {
		if encoding != nil {
			made[i] = encoding
		}
	}
	return statements, made, cmp.Or(errs...)
}

// readStatement gives no encoding for a damaged thread, which may be mended without a change to it.
func readStatement(ctx context.Context, s store.Store, t store.Thread) (store.Statement, []byte, error) {
	var tally store.Tally
	for e, err := range s.History(ctx, t.ID, 0) {
		if errors.Is(err, store.ErrDamaged) {
			statement, err := store.ReadStatement(ctx, s, t)
			return statement, nil, err
		}
		if err != nil {
			return store.Statement{}, nil, err
		}
		tally.Add(&e)
	}
	statement := tally.Statement(t)
	return statement, EncodeStatement(statement), nil
}

// EncodeStatement returns all of s but its thread, as varints with a CRC-32 after them.
// A year of work has millions of charges, and JSON would take most of the time of adding them up.
func EncodeStatement(s store.Statement) []byte {
	b := appendNumbers(nil, statementVersion, flag(s.Complete), int64(len(s.Charges)))
	var last store.Charge
	for _, c := range s.Charges {
		t := c.Tokens
		b = appendNumbers(b, c.Time.Unix()-last.Time.Unix(), int64(c.Time.Nanosecond()), flag(c.Unreported),
			t.Input, t.Cached, t.CacheWrite, t.Output, t.Reasoning, t.Total, c.HourWrites)
		b = appendName(b, c.Model, last.Model)
		b = appendName(b, c.Tier, last.Tier)
		last = c
	}
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// DecodeStatement reports false for anything that this version's [EncodeStatement] did not return.
func DecodeStatement(encoded []byte, t store.Thread) (store.Statement, bool) {
	end := len(encoded) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(encoded[:end]) != binary.BigEndian.Uint32(encoded[end:]) {
		return store.Statement{}, false
	}
	r := reader(encoded[:end])
	if r.number() != statementVersion {
		return store.Statement{}, false
	}
	s := store.Statement{Thread: t, Complete: r.number() != 0}
	s.Charges = make([]store.Charge, r.length())
	var c store.Charge
	for i := range s.Charges {
		c.Time = time.Unix(c.Time.Unix()+r.number(), r.number()).UTC()
		c.Unreported = r.number() != 0
		c.Tokens.Input = r.number()
		c.Tokens.Cached = r.number()
		c.Tokens.CacheWrite = r.number()
		c.Tokens.Output = r.number()
		c.Tokens.Reasoning = r.number()
		c.Tokens.Total = r.number()
		c.HourWrites = r.number()
		c.Model = r.name(c.Model)
		c.Tier = r.name(c.Tier)
		s.Charges[i] = c
	}
	return s, true
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
	}
	return b
}

// appendName spells a name out only if it differs from the last.
func appendName(b []byte, name, last string) []byte {
	if name == last {
		return appendNumbers(b, 0)
	}
	return append(appendNumbers(b, 1, int64(len(name))), name...)
}

// A reader is what is left of an encoded statement.
type reader []byte

func (r *reader) number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[max(size, 0):]
	return n
}

// length reads a count of things that each take a byte or more.
func (r *reader) length() int64 {
	n := r.number()
	return min(max(n, 0), int64(len(*r)))
}

func (r *reader) name(last string) string {
	if r.number() == 0 {
		return last
	}
	length := r.length()
	name := string((*r)[:length])
	*r = (*r)[length:]
	return name
}
