package names

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// IsPrivate reports whether a hidden name says no more than the family of its model, so that several models may have it.
func IsPrivate(hidden string) bool { return strings.HasSuffix(hidden, "private") }

// numbered puts a number before the last part of a name. The catalog reads only the first and the last.
func numbered(name string, n int) string {
	last := strings.LastIndexByte(name, '/') + 1
	return fmt.Sprintf("%s%d/%s", name[:last], n, name[last:])
}

func unnumbered(name string) string {
	parts := strings.Split(name, "/")
	if i := len(parts) - 2; i >= 0 && strings.Trim(parts[i], "0123456789") == "" {
		parts = slices.Delete(parts, i, i+1)
	}
	return strings.Join(parts, "/")
}

// eachModel visits the name of the model of every request.
func eachModel(s *session.Session, visit func(name *string)) {
	for i := range s.Calls {
		visit(&s.Calls[i].Model)
	}
	for i := range s.Side {
		visit(&s.Side[i].Model)
	}
	for i := range s.Compactions {
		visit(&s.Compactions[i].Model)
	}
}

// privateModel is one model: by its name in a log, by its tag in a trace, or else by the hidden name that an older trace has.
type privateModel struct{ logged, tag, hidden string }

func privateModelOf(s *session.Session, hidden string) privateModel {
	if m := (privateModel{logged: s.PrivateModels[hidden], tag: s.ModelTags[hidden]}); m != (privateModel{}) {
		return m
	}
	return privateModel{hidden: hidden}
}

// KeepApart numbers the private models that would otherwise share a name across sessions: "1/private", "2/private".
// None of them keeps the bare name, which a route's prices could be matched with by mistake.
func KeepApart(sessions []*session.Session) {
	// The order of ids is the same for logs and their traces, wherever they lie.
	sessions = slices.SortedStableFunc(slices.Values(sessions), func(a, b *session.Session) int { return cmp.Compare(a.ID, b.ID) })
	byName := map[string][]privateModel{}
	for _, s := range sessions {
		eachModel(s, func(name *string) {
			if !IsPrivate(*name) {
				return
			}
			if bare, m := unnumbered(*name), privateModelOf(s, *name); !slices.Contains(byName[bare], m) {
				byName[bare] = append(byName[bare], m)
			}
		})
	}
	maps.DeleteFunc(byName, func(_ string, models []privateModel) bool {
		return len(models) == 1 || !slices.ContainsFunc(models, func(m privateModel) bool { return m.hidden == "" })
	})
	if len(byName) == 0 {
		return
	}
	for _, s := range sessions {
		rename := func(name string) string {
			if i := slices.Index(byName[unnumbered(name)], privateModelOf(s, name)); i >= 0 {
				return numbered(unnumbered(name), i+1)
			}
			return name
		}
		eachModel(s, func(name *string) { *name = rename(*name) })
		s.PrivateModels, s.ModelTags = withKeys(s.PrivateModels, rename), withKeys(s.ModelTags, rename)
	}
}

func withKeys(m map[string]string, rename func(string) string) map[string]string {
	if m == nil {
		return nil
	}
	renamed := map[string]string{}
	for key, value := range m {
		renamed[rename(key)] = value
	}
	return renamed
}

// Tag marks the private models of sessions that are about to become traces. tags has the marks so far by logged name, and gains the new ones.
// A mark is made from the id of the model's first session, so it confirms no guess at a name.
func Tag(sessions []*session.Session, tags map[string]string) {
	for _, s := range slices.SortedStableFunc(slices.Values(sessions), func(a, b *session.Session) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
	}) {
		for hidden, logged := range s.PrivateModels {
			if !IsPrivate(hidden) {
				continue
			}
			if tags[logged] == "" {
				tags[logged] = SessionID(s.ID, hidden)
			}
			if s.ModelTags == nil {
				s.ModelTags = map[string]string{}
			}
			s.ModelTags[hidden] = tags[logged]
		}
	}
}

// PlainTags leaves out of a trace's tags whatever could be a user's text.
func PlainTags(tags map[string]string) map[string]string {
	tags = maps.Clone(tags)
	maps.DeleteFunc(tags, func(hidden, tag string) bool {
		return !IsPrivate(hidden) || !IsPlain(hidden, "/-.") || !IsPlain(tag, "")
	})
	return tags
}
