package rollout

import "slices"

// A shelf finds the other files of one rollout's thread, by the names that Codex
// gives them. It has them listed only when the thread turns out to have any.
type shelf struct {
	index *Index
	near  string
	// parts are the files to read, oldest first.
	parts []shelved
}

func newShelf(index *Index, path string) *shelf {
	s := &shelf{index: index, near: path}
	last, named := shelve(path)
	if named {
		if asker := reviewOf(path); asker != "" {
			if s.parts = s.between(shelved{thread: asker}, shelved{thread: asker + "\x00"}); len(s.parts) > 0 {
				return s
			}
		}
	}
	if last.own != "" {
		s.parts = s.between(shelved{thread: last.thread}, last)
	}
	s.parts = append(s.parts, last)
	return s
}

// between returns the files from first on that come before end.
func (s *shelf) between(first, end shelved) []shelved {
	files := s.index.around(s.near)
	i, _ := slices.BinarySearchFunc(files, first, byID)
	n, _ := slices.BinarySearchFunc(files[i:], end, byID)
	return slices.Clip(files[i : i+n])
}

// review returns the file of the thread that did a review, or "". That thread was
// made after the asker's turn, and before its own.
func (s *shelf) review(asker, turn, innerTurn string) string {
	if s == nil || order(turn, innerTurn) >= 0 {
		return ""
	}
	for _, f := range s.between(shelved{thread: turn}, shelved{thread: innerTurn}) {
		if reviewOf(f.path) == asker {
			return f.path
		}
	}
	return ""
}

// lacksStart reports whether a revert began the oldest part. A nil shelf cannot tell.
func (s *shelf) lacksStart() bool { return s != nil && s.parts[0].own != "" }

// lacks reports whether the file that a revert began, with the given id of its own,
// is not among the parts. A nil shelf cannot tell, nor can one of a renamed file.
func (s *shelf) lacks(own string) bool {
	return s != nil && s.parts[0].thread != "" && !slices.ContainsFunc(s.parts, func(f shelved) bool { return f.own == own })
}
