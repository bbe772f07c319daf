package needs

import "slices"

// Set is the identifiers that some texts hold.
type Set []identifier

// SetOf scans texts.
func (s *Scanner) SetOf(texts []string) Set {
	m := &Message{}
	for _, text := range texts {
		s.Scan(m, text, false)
	}
	slices.Sort(m.holds)
	return slices.Compact(m.holds)
}

// OnlyIn reports whether some tool arguments use an identifier that one of the removed sets holds, and none of the kept ones.
func (s *Scanner) OnlyIn(arguments []string, removed, kept []Set) bool {
	reply := &Message{}
	for _, text := range arguments {
		s.Scan(reply, text, true)
	}
	return slices.ContainsFunc(reply.uses, func(u use) bool {
		meets := func(set Set) bool {
			_, first := slices.BinarySearch(set, u[0])
			_, second := slices.BinarySearch(set, u[1])
			return first || second
		}
		return slices.ContainsFunc(removed, meets) && !slices.ContainsFunc(kept, meets)
	})
}

// FolderSet is a path and each folder above it.
func (s *Scanner) FolderSet(path string) Set {
	m := &Message{}
	s.ScanFolder(m, path)
	slices.Sort(m.holds)
	return m.holds
}
