package needs

import (
	"strings"

	"github.com/cespare/xxhash/v2"
)

// identifier is the hash of a path, a symbol or an id. It never leaves memory.
type identifier uint64

// use is an identifier in tool arguments. A message that holds either spelling meets it.
type use [2]identifier

// Message are those of one message.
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

// The classes of the bytes that identifiers are made of.
const (
	lower = 1 << iota
	upper
	digit
	underscore
	dot
	dash
	slash

	letter    = lower | upper
	wordClass = letter | digit | underscore
)

var classes = func() (table [256]uint8) {
	for c := range byte(26) {
		table['a'+c], table['A'+c] = lower, upper
	}
	for c := range byte(10) {
		table['0'+c] = digit
	}
	table['_'], table['.'], table['-'], table['/'], table['\\'] = underscore, dot, dash, slash, slash
	return table
}()

// Most runs of identifier bytes are short or plain words. A small automaton
// passes over those with no branch to mispredict. Each state is a bit offset, at
// which the transitions of a byte hold the next state.
const (
	stateBits = 6
	// States 1 to 4 are a plain run of that length or more, and 5 to 8 a run that is not plain.
	notPlain = minIdentifier
	// runEnded follows a long run that is not plain.
	runEnded = 2*minIdentifier + 1
)

var transitions = func() (table [256]uint64) {
	for c, class := range classes {
		for state := range runEnded + 1 {
			length, plain := state%runEnded, state%runEnded <= notPlain
			if !plain {
				length -= notPlain
			}
			next := min(length+1, minIdentifier)
			switch {
			case class == 0 && length == minIdentifier && !plain:
				next = runEnded
			case class == 0:
				next = 0
			case !plain || class != lower && (class != upper || length > 0):
				next += notPlain
			}
			table[c] |= uint64(next*stateBits) << (state * stateBits)
		}
	}
	return table
}()

const recentBits = 10

// Scanner finds the identifiers in text.
type Scanner struct {
	message *Message
	inArgs  bool
	holds   []identifier
	uses    []use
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
	for {
		end := runEnd(text)
		if end < 0 {
			break
		}
		// The walk back to the start also makes a cheap hash, good enough for the cache.
		start, has, id := end, uint8(0), s.salt
		for ; start > 0 && classes[text[start-1]] != 0; start-- {
			has |= classes[text[start-1]]
			id = id*129 + identifier(text[start-1])
		}
		id *= 0x9E3779B97F4A7C15
		if run := text[start:end]; len(run) <= maxIdentifier && (has&letter != 0 || len(run) >= minNumber && has&digit != 0) {
			if slot := &s.recent[id>>(64-recentBits)]; *slot != id {
				*slot = id
				s.run(run, has)
			}
		}
		text = text[end:]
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

// runEnd is the end of the first run that may hold an identifier, or -1.
func runEnd(text string) int {
	const mask = 1<<stateBits - 1
	var state uint64
	for i := range len(text) {
		state = transitions[text[i]] >> (state & mask)
		if state&mask == runEnded*stateBits {
			return i
		}
	}
	if transitions[' ']>>(state&mask)&mask == runEnded*stateBits {
		return len(text)
	}
	return -1
}

// run takes apart a run of identifier bytes, which has the given classes.
func (s *Scanner) run(run string, has uint8) {
	if has&^wordClass == 0 {
		s.symbol(run, has)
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
		s.symbol(name[start:i], word)
		start, word = i+1, 0
	}
	s.symbol(name[start:], word)
	if all&(dash|digit|dot) == dash|digit && all&letter != 0 && name[0] != '-' && len(name) > minIdentifier+1 {
		s.holdAndUse(name)
	}
}

// symbol keeps a word that no dictionary has: snake_case, camelCase, or with digits.
func (s *Scanner) symbol(word string, has uint8) {
	switch {
	case len(word) < minIdentifier:
	case has&letter != 0 && has&underscore != 0,
		has&letter != 0 && has&digit != 0 && len(word) >= minMixed,
		has == digit && len(word) >= minNumber && !strings.HasSuffix(word, "000"),
		has == letter && hasInnerCapital(word):
		s.holdAndUse(word)
	}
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

func hash(text string) identifier { return identifier(xxhash.Sum64String(text)) }

func (s *Scanner) holdAndUse(word string) {
	id := hash(word)
	s.hold(id)
	s.use(id, id)
}

func (s *Scanner) hold(id identifier) { s.holds = append(s.holds, id) }

func (s *Scanner) use(id, other identifier) {
	if s.inArgs {
		s.uses = append(s.uses, use{id, other})
	}
}
