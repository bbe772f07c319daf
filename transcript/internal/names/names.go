// Package names keeps the names of sessions and models from saying anything about a user.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"sync"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// IsPlain reports whether a name is short, and made of ASCII letters, digits and the given marks.
func IsPlain(name, marks string) bool {
	const longest = 80
	return len(name) <= longest && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

// PlainWord is a word of a provider's vocabulary, or empty for anything that could be a user's text.
func PlainWord(word string) string {
	if !IsPlain(word, "_-.") {
		return ""
	}
	return strings.Clone(word)
}

// PlainVersion is the numbers that a version opens with, as in "2.1.39". What follows them may name a user's own build.
func PlainVersion(version string) string {
	version = strings.TrimPrefix(version, "v")
	end := 0
	for end < len(version) && (isDigit(version[end]) || version[end] == '.') {
		end++
	}
	return PlainWord(strings.TrimRight(version[:end], "."))
}

// HideModels gives every model of a session its public name, since results and reports show those.
func HideModels(s *session.Session) {
	var models Models
	eachModel(s, func(name *string) { *name = models.Of(*name) })
	for logged, hidden := range models.given {
		if hidden == logged {
			continue
		}
		if s.PrivateModels == nil {
			s.PrivateModels = map[string]string{}
		}
		s.PrivateModels[hidden] = logged
	}
}

// Models gives the models of one session names that say nothing of a user, and have the same facts in the catalog.
// Models with different names keep different names, so a change of model still shows.
type Models struct {
	given map[string]string
	taken map[string]bool
}

// Of is the public name of a model.
func (p *Models) Of(model string) string {
	if name, ok := p.given[model]; ok || model == "" {
		return name
	}
	if p.given == nil {
		p.given = map[string]string{}
		p.taken = map[string]bool{}
	}
	public := strings.Clone(catalog.PublicName(model))
	name := public
	for n := len(p.given) + 1; p.taken[name]; n++ {
		name = numbered(public, n)
	}
	p.given[model] = name
	p.taken[name] = true
	return name
}

// SessionID is a hash of a session's name. It hides only a name that [IsRandom].
func SessionID(scope, name string) string {
	sum := sha256.Sum256([]byte(scope + "\x00" + name))
	return hex.EncodeToString(sum[:8])
}

// randomPart matches a UUID, 64 bits or more in hexadecimal, or a run as long as the ids that providers and agents make.
var randomPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]{20,}|[[:xdigit:]]{16,}`)
})

// IsRandom reports whether a name has a part that a program drew at random, so that nobody can guess it.
func IsRandom(name string) bool {
	for _, part := range randomPart().FindAllString(name, -1) {
		// Words with a number after them, and dates, change between letters and digits less often than this.
		const leastChanges = 3
		changes := 0
		for i := 1; i < len(part); i++ {
			if isDigit(part[i]) != isDigit(part[i-1]) {
				changes++
			}
		}
		if changes >= leastChanges {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
