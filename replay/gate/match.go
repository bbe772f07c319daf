package gate

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
)

// pair is a thing's place in the baseline and in the run.
type pair struct{ old, now int }

// matching pairs the things of a baseline with those of a run.
type matching[T fmt.Stringer] struct {
	old, now []T
	pairs    []pair
	// removed and added are the places of those that only the baseline, or only the run, has.
	removed, added []int
}

func newMatching[T fmt.Stringer](old, now []T) *matching[T] {
	m := &matching[T]{old: old, now: now}
	for i := range old {
		m.removed = append(m.removed, i)
	}
	for i := range now {
		m.added = append(m.added, i)
	}
	return m
}

// The ways to treat several things on one side that have the same key.
const (
	leaveUnpaired = false
	pairInOrder   = true
)

// matchBy pairs what is still unpaired and has the same key.
func (m *matching[T]) matchBy(pairEquals bool, key func(T) any) {
	olds, nows := map[any][]int{}, map[any][]int{}
	for _, i := range m.removed {
		olds[key(m.old[i])] = append(olds[key(m.old[i])], i)
	}
	for _, i := range m.added {
		nows[key(m.now[i])] = append(nows[key(m.now[i])], i)
	}
	pairedOld, pairedNow := map[int]bool{}, map[int]bool{}
	for k, now := range nows {
		if old := olds[k]; pairEquals || len(old) == 1 && len(now) == 1 {
			for i := range min(len(old), len(now)) {
				m.pairs = append(m.pairs, pair{old[i], now[i]})
				pairedOld[old[i]], pairedNow[now[i]] = true, true
			}
		}
	}
	m.removed = slices.DeleteFunc(m.removed, func(i int) bool { return pairedOld[i] })
	m.added = slices.DeleteFunc(m.added, func(i int) bool { return pairedNow[i] })
	slices.SortFunc(m.pairs, func(a, b pair) int { return a.now - b.now })
}

// unpaired names the things that only the baseline has, and those that only the run has.
func (m *matching[T]) unpaired() (removed, added []string) {
	return lists.Map(m.removed, func(i int) string { return m.old[i].String() }), lists.Map(m.added, func(i int) string { return m.now[i].String() })
}

// matchSessions pairs sessions whose sizes and times are the same. A session need not keep its name for that.
// Another release or catalog may read the same log a little differently, so then its name and its calls are enough.
func matchSessions(old, now *baseline) *matching[session] {
	m := newMatching(old.sessions, now.sessions)
	m.matchBy(leaveUnpaired, func(s session) any { return session{ID: s.ID, Digest: s.Digest} })
	// Sessions that were renamed and are alike in every size cannot be told apart, and need not be.
	m.matchBy(pairInOrder, func(s session) any { return s.Digest })
	if old.upgraded || old.tool != now.tool || old.catalog != now.catalog {
		m.matchBy(leaveUnpaired, func(s session) any { return session{ID: s.ID, Calls: s.Calls} })
	}
	return m
}

// matchSetups pairs policies on routes by the closest key that fits: the name, then the spec. If one policy is then left on
// each side of a route, the user swapped one for the other. The same goes for policies on a route that was renamed.
func matchSetups(old, now []setup) *matching[setup] {
	m := newMatching(old, now)
	m.matchBy(leaveUnpaired, func(s setup) any { return s.setupKey })
	m.matchBy(leaveUnpaired, func(s setup) any { return setupKey{s.Route, s.Policy} })
	m.matchBy(leaveUnpaired, func(s setup) any { return s.Route })

	// Routes that both sides have are settled by now. What is left on them must not meet another route's policy.
	acrossRoutes := func(s setup, name string) setupKey {
		sameRoute := func(other setup) bool { return other.Route == s.Route }
		if slices.ContainsFunc(old, sameRoute) && slices.ContainsFunc(now, sameRoute) {
			return s.setupKey
		}
		return setupKey{Name: name}
	}
	m.matchBy(leaveUnpaired, func(s setup) any { return acrossRoutes(s, s.Name) })
	m.matchBy(leaveUnpaired, func(s setup) any { return acrossRoutes(s, "") })
	return m
}
