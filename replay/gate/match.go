package gate

import "slices"

// pair is a thing's place in the baseline and in the run.
type pair struct{ old, now int }

// matching pairs the things of a baseline with those of a run.
type matching struct {
	pairs []pair
	// removed and added are the places of those that only the baseline, or only the run, has.
	removed, added []int
}

func newMatching(old, now int) *matching {
	places := func(n int) []int {
		all := make([]int, n)
		for i := range all {
			all[i] = i
		}
		return all
	}
	return &matching{removed: places(old), added: places(now)}
}

// match pairs what is still unpaired and has a key that no other on its side has.
func match[K comparable](m *matching, oldKey, nowKey func(place int) K) {
	olds, nows := map[K][]int{}, map[K][]int{}
	for _, i := range m.removed {
		olds[oldKey(i)] = append(olds[oldKey(i)], i)
	}
	for _, i := range m.added {
		nows[nowKey(i)] = append(nows[nowKey(i)], i)
	}
	unique := func(key K) bool { return len(olds[key]) == 1 && len(nows[key]) == 1 }
	for _, i := range m.added {
		if key := nowKey(i); unique(key) {
			m.pairs = append(m.pairs, pair{olds[key][0], i})
		}
	}
	m.removed = slices.DeleteFunc(m.removed, func(i int) bool { return unique(oldKey(i)) })
	m.added = slices.DeleteFunc(m.added, func(i int) bool { return unique(nowKey(i)) })
	slices.SortFunc(m.pairs, func(a, b pair) int { return a.now - b.now })
}

// matchBy is match with one key for both sides.
func matchBy[T any, K comparable](m *matching, old, now []T, key func(*T) K) {
	match(m, func(i int) K { return key(&old[i]) }, func(i int) K { return key(&now[i]) })
}

// matchSessions pairs sessions whose sizes and times are the same. A session need not keep its name for that.
// Another release or catalog may read the same log a little differently, so then its name and its calls are enough.
func matchSessions(before, after *baseline) *matching {
	old, now := before.sessions, after.sessions
	m := newMatching(len(old), len(now))
	matchBy(m, old, now, func(s *session) [2]string { return [2]string{s.ID, s.Digest} })
	matchBy(m, old, now, func(s *session) string { return s.Digest })
	// Sessions that were renamed and are alike in every size cannot be told apart, and need not be.
	oldRanks, nowRanks := ranksAmongEquals(old, m.removed), ranksAmongEquals(now, m.added)
	match(m, func(i int) rankedDigest { return oldRanks[i] }, func(i int) rankedDigest { return nowRanks[i] })
	if before.upgraded || before.tool != after.tool || before.catalog != after.catalog {
		matchBy(m, old, now, func(s *session) session { return session{ID: s.ID, Calls: s.Calls} })
	}
	return m
}

// rankedDigest is a digest, and how many sessions before had it too.
type rankedDigest struct {
	digest string
	rank   int
}

func ranksAmongEquals(sessions []session, places []int) map[int]rankedDigest {
	ranks, seen := map[int]rankedDigest{}, map[string]int{}
	for _, i := range places {
		digest := sessions[i].Digest
		ranks[i] = rankedDigest{digest, seen[digest]}
		seen[digest]++
	}
	return ranks
}

// matchSetups pairs policies on routes by the closest key that fits: the name, then the spec,
// and at last the mere place of the only one that is left, which is how a policy or a model is swapped.
func matchSetups(old, now []setup) *matching {
	m := newMatching(len(old), len(now))
	matchBy(m, old, now, func(s *setup) setupKey { return s.setupKey })
	matchBy(m, old, now, func(s *setup) setupKey { return setupKey{s.Route, s.Policy} })
	matchBy(m, old, now, func(s *setup) string { return s.Route })

	// Routes that both sides have are settled by now. What is left on them must not meet another route's policy.
	routes := func(setups []setup) map[string]bool {
		names := map[string]bool{}
		for i := range setups {
			names[setups[i].Route] = true
		}
		return names
	}
	oldRoutes, nowRoutes := routes(old), routes(now)
	for _, key := range []func(*setup) string{func(s *setup) string { return s.Name }, func(*setup) string { return "" }} {
		matchBy(m, old, now, func(s *setup) setupKey {
			if oldRoutes[s.Route] && nowRoutes[s.Route] {
				return s.setupKey
			}
			return setupKey{Name: key(s)}
		})
	}
	return m
}
