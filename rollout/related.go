package rollout

import "slices"

// related finds the other files of one rollout's thread, by the names that Codex gives
// them. It has them listed only when the thread turns out to have any. A nil related
// finds none, and cannot tell that one is missing.
type related struct {
	index *Index
	near  string
	// parts are the files to read, oldest first.
	parts []namedFile
}

func newRelated(index *Index, path string) *related {
	r := &related{index: index, near: path}
	last, _ := parseName(path)
	if last.own != "" {
		r.parts = index.between(path, namedFile{thread: last.thread}, last)
	}
	r.parts = append(r.parts, last)
	return r
}

func (r *related) filesOf(thread string) []namedFile {
	if r == nil || thread == "" {
		return nil
	}
	return r.index.between(r.near, namedFile{thread: thread}, namedFile{thread: thread + "\x00"})
}

func (r *related) firstFileOf(thread string) string {
	if files := r.filesOf(thread); len(files) > 0 {
		return files[0].path
	}
	return ""
}

// turnToAsker makes the files of the thread that asked for a review the ones to read, and
// reports whether there are any.
func (r *related) turnToAsker(asker string) bool {
	files := r.filesOf(asker)
	if len(files) == 0 || r.parts[0].thread == "" || !r.endsWith(r.near) || files[0].thread == r.parts[0].thread {
		return false
	}
	r.parts = files
	return true
}

func (r *related) endsWith(path string) bool { return r.parts[len(r.parts)-1].path == path }

// reviewer returns the file of the thread that did a review for asker, and was made
// between two ids. It returns "" if there is none.
func (r *related) reviewer(asker, after, before string) (path string) {
	if r == nil || order(after, before) >= 0 {
		return ""
	}
	for _, f := range r.index.between(r.near, namedFile{thread: after}, namedFile{thread: before}) {
		skim(f.path, func(first *row) error {
			var h header
			if first.decode(&h) && h.isReviewer() && h.Parent == asker {
				path = f.path
			}
			return errStopped
		})
	}
	return path
}

// lacksStart reports whether a revert began the oldest part.
func (r *related) lacksStart() bool { return r != nil && r.parts[0].own != "" }

// lacks reports whether the file that a revert began, with the given id of its own,
// is not among the parts. That cannot be told for a renamed file.
func (r *related) lacks(own string) bool {
	return r != nil && r.parts[0].thread != "" && !slices.ContainsFunc(r.parts, func(f namedFile) bool { return f.own == own })
}
