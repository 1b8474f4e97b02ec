package jetstream

// Remembers reports whether s holds anything for a thread.
func (s *Store) Remembers(threadID string) bool {
	s.heads.mu.Lock()
	defer s.heads.mu.Unlock()
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	_, head := s.heads.runs[threadID]
	_, placed := s.relay.next[threadID]
	return head || placed
}
