package service

import "time"

// Resize makes the next trials use so many instances: as many of --service, or the first
// ones of --url. undo goes back to those of the command line.
func (s *Shop) Resize(instances int) (undo func()) {
	copies, urls := s.Copies, s.URLs
	s.Copies = instances
	if !s.Starts() {
		s.URLs = urls[:instances]
	}
	return func() { s.Copies, s.URLs = copies, urls }
}

// CPU is the processor time that the running instances of --service have used. It is
// zero where that cannot be seen.
func (s *Shop) CPU() (used time.Duration) {
	if s.kept == nil {
		return 0
	}
	for _, in := range s.kept.instances {
		if child := in.Running(); child != nil {
			used += child.CPU()
		}
	}
	return used
}
