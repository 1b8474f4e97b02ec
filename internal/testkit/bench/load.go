//go:build unix

package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const corpus = "testdata/corpus"

// A recording is a file of the corpus, to be repeated under other thread ids.
type recording struct{ data, thread []byte }

var threadID = regexp.MustCompile(`"(?:threadId|id)":"([0-9a-f-]{36})"`)

func readRecording(path string) (recording, error) {
	data, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".gz") {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(unzipped)
		}
	}
	if err != nil {
		return recording{}, err
	}
	match := threadID.FindSubmatch(data)
	if match == nil {
		return recording{}, fmt.Errorf("%s names no thread", path)
	}
	return recording{data, match[1]}, nil
}

// id returns the id of the recording's nth copy.
func (r recording) id(n int) []byte { return fmt.Appendf(nil, "%s%08x", r.thread[:28], n) }

// write writes the nth copy, in pieces so that this process stays small.
func (r recording) write(w io.Writer, n int) error {
	id := r.id(n)
	for rest := r.data; ; {
		before, after, found := bytes.Cut(rest, r.thread)
		if _, err := w.Write(before); err != nil || !found {
			return err
		}
		if _, err := w.Write(id); err != nil {
			return err
		}
		rest = after
	}
}

// save writes the copies numbered in [from, to), and returns the size of the file.
func (r recording) save(path string, from, to int) (size int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriterSize(file, 256<<10)
	for n := from; n < to && err == nil; n++ {
		err = r.write(w, n)
	}
	return (to - from) * len(r.data), errors.Join(err, w.Flush(), file.Close())
}

// sessions writes the long session under as many thread ids, to one file.
func (b *bench) sessions(threads int) (path string, size int, err error) {
	r, err := readRecording(corpus + "/0.147.0/long-session.jsonl.gz")
	if err != nil {
		return "", 0, err
	}
	path = filepath.Join(b.dir, fmt.Sprint(threads, ".jsonl"))
	size, err = r.save(path, 0, threads)
	return path, size, err
}
