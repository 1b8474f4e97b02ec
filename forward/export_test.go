package forward

// Threads returns how many threads the sink remembers.
func (s *Sink) Threads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.threads)
}
