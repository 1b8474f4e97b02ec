package report

import (
	"context"
	"errors"
	"fmt"

	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
)

// unreadable is the code of a finding that the store fails to give a thread back.
const unreadable transcript.Code = "unreadable"

// An Audit is the judgement of some threads.
type Audit struct {
	// Complete reports that nothing is damaged or missing.
	Complete bool      `json:"complete"`
	Threads  []Verdict `json:"threads"`
	// StoreError is what is wrong with the store itself, if that was checked.
	StoreError string `json:"store_error,omitempty"`
}

// Incomplete counts the threads in which something is damaged or missing.
func (a *Audit) Incomplete() (n int) {
	for _, v := range a.Threads {
		if !v.Complete {
			n++
		}
	}
	return n
}

// A Verdict is the judgement of one stored thread.
type Verdict struct {
	ThreadID  string             `json:"thread_id"`
	Envelopes int64              `json:"envelopes"`
	Complete  bool               `json:"complete"`
	Findings  transcript.Verdict `json:"findings"`
}

// Verify reads threads and judges them. Damage to the store is a finding. A store
// that does not answer is an error, since it says nothing of the threads.
func Verify(ctx context.Context, s store.Store, threads []store.Thread) (*Audit, error) {
	a := &Audit{Complete: true, Threads: []Verdict{}}
	err := readAll(ctx, s, threads, judge, func(v Verdict) error {
		a.Complete = a.Complete && v.Complete
		a.Threads = append(a.Threads, v)
		return nil
	})
	return a, err
}

func judge(ctx context.Context, s store.Store, t store.Thread) (Verdict, error) {
	v := Verdict{ThreadID: t.ID, Findings: transcript.Verdict{}}
	fold := transcript.Thread{Outline: true, ID: t.ID}
	var next int64
	var failure error
	for e, err := range s.History(ctx, t.ID, 0) {
		if failure = err; err != nil {
			break
		}
		fold.Add(e)
		v.Envelopes++
		next = e.Seq + 1
	}
	if failure != nil && !errors.Is(failure, store.ErrDamaged) {
		return Verdict{}, failure
	}
	findings, err := withUnrecorded(ctx, s, t, fold.Verdict())
	if err != nil {
		return Verdict{}, err
	}
	v.Findings = append(v.Findings, findings...)
	if failure != nil {
		v.Findings = append(v.Findings, transcript.Finding{Severity: transcript.Damaged, Code: unreadable, Seq: next, Text: failure.Error()})
	} else if next < t.NextSeq {
		v.Findings = append(v.Findings, transcript.Finding{
			Severity: transcript.Missing, Code: transcript.Numbering, Seq: next,
			Text: fmt.Sprintf("the thread ends after %d of its %d envelopes", next, t.NextSeq),
		})
	}
	v.Complete = v.Findings.Complete()
	return v, nil
}
