package needs

import (
	"slices"
	"strings"
)

// An edit needs more than names: it repeats lines of the file, which only a message that holds them word for word can supply.
// So each line of a message is held like an identifier, and each old line of an edit is used like one.

const (
	// minLine leaves out lines such as "return nil", which any model can write unseen.
	minLine = 12
	// asLine keeps a line apart from an identifier of the same spelling.
	asLine identifier = 3
)

// lineID names a line without its indent, its number and the marks of a diff. It is 0 for a short one.
func lineID(line string) identifier {
	start := 0
	for start < len(line) && inMargin[line[start]] {
		start++
	}
	if line = strings.TrimSpace(line[start:]); len(line) < minLine {
		return 0
	}
	return hash(line) + asLine
}

var inMargin = func() (table [256]bool) {
	for _, c := range []byte(" \t0123456789→:|+-") {
		table[c] = true
	}
	return table
}()

func (s *Scanner) holdLines(text string) {
	for line := range strings.Lines(text) {
		if id := lineID(line); id != 0 {
			s.hold(id)
		}
	}
}

// oldTextKeys are the names that edit tools give to the text which they replace.
var oldTextKeys = []string{"old_string", "oldString", "old_str", "old_text", "oldText"}

// ScanEdits notes the old text of the edits in a tool call's arguments, which are decoded JSON or free text.
func (m *Message) ScanEdits(arguments any) {
	switch v := arguments.(type) {
	case string:
		m.scanPatch(v)
	case []any:
		for _, item := range v {
			m.ScanEdits(item)
		}
	case map[string]any:
		for key, item := range v {
			if text, ok := item.(string); ok && slices.Contains(oldTextKeys, key) {
				for line := range strings.Lines(text) {
					m.replaces(line)
				}
			} else {
				m.ScanEdits(item)
			}
		}
	}
}

// scanPatch finds the removed lines and the context of a patch for apply_patch, and the lines of a SEARCH block.
func (m *Message) scanPatch(text string) {
	const patchStart = "*** Begin Patch"
	if start := strings.Index(text, patchStart); start >= 0 {
		patch, _, _ := strings.Cut(text[start:], "*** End Patch")
		if strings.HasPrefix(patch, patchStart+`\n`) { // it is a string in a script
			patch = unescaper.Replace(patch)
		}
		for line := range strings.Lines(patch) {
			if line[0] == '-' || line[0] == ' ' {
				m.replaces(line)
			}
		}
	} else if strings.Contains(text, " SEARCH\n") {
		old := false
		for line := range strings.Lines(text) {
			switch {
			case strings.HasPrefix(line, "======="):
				old = false
			case old:
				m.replaces(line)
			default:
				old = line == "<<<<<<< SEARCH\n" || line == "------- SEARCH\n"
			}
		}
	}
}

var unescaper = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`, `\\`, `\`)

func (m *Message) replaces(line string) {
	if id := lineID(line); id != 0 {
		m.oldLines = append(m.oldLines, use{id, id})
	}
}

// Edits is Call.Edits for a reply, from the messages noted so far.
func (f *Finder) Edits(reply *Message) [][]int32 { return f.find(reply.oldLines) }

// Filtered is what a reply needs of a history whose tool results a filter has rewritten.
type Filtered struct {
	// Needs and Edits are as in a session's Call, for the text that was sent.
	Needs, Edits [][]int32
	// DeletedIdentifier is set if the reply uses one that the original history held, and the sent one does not.
	DeletedIdentifier bool
	// DeletedLines is like Edits for such old lines. It lists the messages that held them before.
	DeletedLines [][]int32
}

// Filtered finds what a reply needs in the original history, which f has noted, and looks for it in the one that was sent.
func (f *Finder) Filtered(sent *Finder, reply *Message) Filtered {
	split := func(uses []use) (kept, deleted []use) {
		for _, u := range uses {
			switch {
			case !f.holdersOf(u).needed():
			case sent.holdersOf(u).needed():
				kept = append(kept, u)
			default:
				deleted = append(deleted, u)
			}
		}
		return kept, deleted
	}
	uses, deletedUses := split(reply.uses)
	lines, deletedLines := split(reply.oldLines)
	return Filtered{sent.find(uses), sent.find(lines), len(deletedUses) > 0, f.find(deletedLines)}
}
