package needs

import (
	"hash/maphash"
	"strings"
)

// identifier is the hash of a path, a symbol or an id. It never leaves memory.
type identifier uint64

// use is an identifier in tool arguments. A message that holds either spelling meets it.
type use [2]identifier

// Message has the identifiers of one message.
type Message struct {
	// holds lists those in its text, and uses those in its tool arguments.
	holds []identifier
	uses  []use
	// oldLines lists the lines that its edits replace.
	oldLines []use
}

// UseCount is the number of identifiers in tool arguments.
func (m *Message) UseCount() int { return len(m.uses) }

// A file name is held under two of these marks: as named in any way, and as
// named alone or with its folder. So "db/pool.go" and a bare "pool.go" both meet
// a use of "/app/db/pool.go", and "http/pool.go" does not.
const (
	namedAnyhow identifier = 1 + iota
	namedAlone
)

const (
	minIdentifier = 4
	// Shorter mixtures of letters and digits, and shorter numbers, are mostly words and amounts.
	minMixed, minNumber = 5, 6
	// maxIdentifier keeps encoded data out.
	maxIdentifier = 300
)

const recentBits = 10

// Scanner finds the identifiers in text.
type Scanner struct {
	message *Message
	inArgs  bool
	holds   []identifier
	uses    []use
	runs    []span
	// recent spares a message the runs that it repeats. salt changes with the message.
	recent *[1 << recentBits]identifier
	salt   identifier
}

// Scan notes the identifiers that a text of a message holds and, in tool arguments, uses.
func (s *Scanner) Scan(found *Message, text string, inArgs bool) {
	if s.recent == nil {
		s.recent = new([1 << recentBits]identifier)
	}
	if s.message != found || s.inArgs != inArgs {
		s.message, s.inArgs = found, inArgs
		s.salt += 1 << 32
	}
	s.holds, s.uses = s.holds[:0], s.uses[:0]
	s.holdLines(text)
	for offset := 0; offset < len(text); {
		s.runs, offset = appendRuns(s.runs[:0], text, offset)
		for _, r := range s.runs {
			run := text[r.start:r.end]
			id := hash(run)
			if slot := &s.recent[id>>(64-recentBits)]; *slot != id+s.salt {
				*slot = id + s.salt
				s.run(run, id)
			}
		}
	}
	found.holds = append(found.holds, s.holds...)
	found.uses = append(found.uses, s.uses...)
}

// ScanFolder notes a path and each folder above it.
func (s *Scanner) ScanFolder(found *Message, path string) {
	if len(path) > maxIdentifier {
		return
	}
	for i := 1; i <= len(path); i++ {
		if i == len(path) || path[i] == '/' || path[i] == '\\' {
			s.Scan(found, path[:i], false)
		}
	}
}

// run takes apart a run of identifier bytes, given its hash.
func (s *Scanner) run(run string, id identifier) {
	var has uint8
	for i := range len(run) {
		has |= classes[run[i]]
	}
	if has&letter == 0 && (len(run) < minNumber || has&digit == 0) {
		return
	}
	if has&^wordClass == 0 {
		if isSymbol(run, has) {
			s.holdAndUse(id)
		}
		return
	}
	end := len(run)
	for end > 0 && classes[run[end-1]]&wordClass == 0 {
		end--
	}
	run = run[:end]
	name, folder := run, ""
	if has&slash != 0 {
		if i := lastSlash(run); i >= 0 {
			name, folder = run[i+1:], strings.TrimRight(run[:i], `/\`)
			folder = folder[lastSlash(folder)+1:]
		}
	}
	isFile := isFileName(name)
	switch inFolder := strings.Trim(folder, ".") != ""; {
	case inFolder && has&letter != 0:
		path, base := hash(folder)*31+hash(name), hash(name)
		s.hold(path)
		if isFile {
			s.hold(base + namedAnyhow)
			s.use(path, base+namedAlone)
			return
		}
		// "and/or" is no path, but "cmd/server" meets a use of one.
		if len(folder)+1+len(name) < len(run) {
			s.use(path, base)
		}
	case isFile:
		base := hash(name)
		s.hold(base + namedAnyhow)
		s.hold(base + namedAlone)
		s.use(base+namedAnyhow, base+namedAnyhow)
	}
	s.words(name)
}

// words finds the symbols in a name such as "store.findUser", or takes "job-7f3a" whole.
func (s *Scanner) words(name string) {
	var word, all uint8
	start := 0
	for i := range len(name) {
		class := classes[name[i]]
		all |= class
		if class&wordClass != 0 {
			word |= class
			continue
		}
		if isSymbol(name[start:i], word) {
			s.holdAndUse(hash(name[start:i]))
		}
		start, word = i+1, 0
	}
	if isSymbol(name[start:], word) {
		s.holdAndUse(hash(name[start:]))
	}
	if all&(dash|digit|dot) == dash|digit && all&letter != 0 && name[0] != '-' && len(name) > minIdentifier+1 {
		s.holdAndUse(hash(name))
	}
}

// isSymbol reports a word that no dictionary has: snake_case, camelCase, or with digits. It has the given classes.
func isSymbol(word string, has uint8) bool {
	switch {
	case len(word) < minIdentifier:
		return false
	case has == digit:
		return len(word) >= minNumber && !strings.HasSuffix(word, "000")
	case has == letter:
		return hasInnerCapital(word)
	}
	return has&letter != 0 && (has&underscore != 0 || has&digit != 0 && len(word) >= minMixed)
}

func hasInnerCapital(word string) bool {
	for i := 1; i < len(word); i++ {
		if classes[word[i]] == upper {
			return true
		}
	}
	return false
}

// isFileName reports whether a name ends in what looks like an extension.
func isFileName(name string) bool {
	const maxExtension = 5
	for i := len(name) - 1; i >= 0 && i >= len(name)-1-maxExtension; i-- {
		if class := classes[name[i]]; class == dot {
			return len(name) >= minIdentifier && classes[name[i+1]] == lower
		} else if class&(lower|digit) == 0 {
			break
		}
	}
	return false
}

func lastSlash(s string) int {
	i := len(s) - 1
	for i >= 0 && classes[s[i]] != slash {
		i--
	}
	return i
}

var seed = maphash.MakeSeed()

func hash(text string) identifier { return identifier(maphash.String(seed, text)) }

func (s *Scanner) holdAndUse(id identifier) {
	s.hold(id)
	s.use(id, id)
}

func (s *Scanner) hold(id identifier) { s.holds = append(s.holds, id) }

func (s *Scanner) use(id, other identifier) {
	if s.inArgs {
		s.uses = append(s.uses, use{id, other})
	}
}
