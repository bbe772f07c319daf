package bench

import (
	"context"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

// A group replays one session through several policies, and makes each call once for all of those that have not acted yet.
// A policy that is about to act goes on in a fork of the host, so every score is what a replay of its own would give.
type group struct {
	host *host
	// spare is the last fork.
	spare *host
	// members are the policies that still share the host, which runs under the first. followers has the Follower of each.
	members   []*member
	followers []*policies.Follower
}

type member struct {
	policies.Follower
	triggers triggers
	// score is where its result goes.
	score *SessionScore
}

func (m *member) learns() bool { return m.Policy.Recovery.Learn }

// playTogether scores members that are all of one policies.Follower.Group.
func playTogether(ctx context.Context, s *routed.Session, members []*member) (err error) {
	if len(members) == 0 {
		return nil
	}
	g := &group{}
	// The first member must learn if any does, since only such a policy reports all usage that is odd.
	for _, learns := range []bool{true, false} {
		for _, m := range members {
			if m.learns() == learns {
				*m = member{Follower: policies.Follower{Policy: m.Policy}, score: m.score}
				g.members, g.followers = append(g.members, m), append(g.followers, &m.Follower)
			}
		}
	}
	if g.host, err = newHost(s, g.members[0].Policy, nil); err != nil {
		return err
	}
	for i := 0; len(g.members) > 0 && err == nil; i++ {
		err = g.step(ctx, i)
	}
	return err
}

// step makes call i for the members that would all make it alike, and plays the others to their end. After the last call, it ends all.
func (g *group) step(ctx context.Context, i int) error {
	h := g.host
	_, upkeepDue := h.upkeepBefore(i)
	switch {
	case len(g.members) == 1, upkeepDue && h.policy.Cache.Idle != (policies.Amount{}): // which may compact
		return g.part(ctx, i, everyMember)
	case i == len(h.session.Calls):
		return g.finish(ctx)
	}
	if err := h.arrive(ctx, i); err != nil {
		return err
	}
	if !h.provider.Fits(h.route, estimator.Prompt{{To: h.provider.Sizes().Len()}}) {
		return g.part(ctx, i, everyMember)
	}
	h.loop.Poll(g.followers, h.session.PolicyRoute(i), h.now())
	if acts := func(m *member) bool { return !m.Passes }; slices.ContainsFunc(g.members, acts) {
		if err := g.part(ctx, i, acts); err != nil || len(g.members) == 0 {
			return err
		}
	}

	onMainModel := h.route == h.session.MainRoute()
	for _, m := range g.members {
		m.triggers.check(m.Threshold, onMainModel)
	}
	h.oddUsage = false
	if err := h.makeCall(ctx); err != nil {
		return err
	}
	switch {
	case h.scorer.Current.Attempts > 1 || h.end != Completed:
		return g.breakUp(ctx, i)
	case h.oddUsage && g.members[0].learns(): // those that do not learn would have believed it
		return playTogether(ctx, h.session, g.remove(func(m *member) bool { return !m.learns() }))
	}
	return nil
}

func everyMember(*member) bool { return true }

// remove takes some members out of the group, and returns them.
func (g *group) remove(leaves func(*member) bool) (left []*member) {
	members := g.members
	g.members, g.followers = g.members[:0], g.followers[:0]
	for _, m := range members {
		if leaves(m) {
			left = append(left, m)
		} else {
			g.members, g.followers = append(g.members, m), append(g.followers, &m.Follower)
		}
	}
	return left
}

// part plays some members from call i to their end, each on a host of its own.
func (g *group) part(ctx context.Context, i int, leaves func(*member) bool) (err error) {
	left := g.remove(leaves)
	for n, m := range left {
		h := g.host
		if len(g.members) > 0 || n < len(left)-1 { // the very last can have the group's own
			g.spare = h.fork(g.spare)
			h = g.spare
		}
		h.runUnder(m)
		if *m.score, err = h.playFrom(ctx, i); err != nil {
			return err
		}
	}
	if len(g.members) > 0 {
		g.host.runUnder(g.members[0])
	}
	return nil
}

// breakUp follows a rejection of call i that could not be foreseen. The host has
// answered it as the first member would, so all others must start again, each alone.
func (g *group) breakUp(ctx context.Context, i int) (err error) {
	members := g.remove(everyMember)
	*members[0].score, err = g.host.playFrom(ctx, i+1)
	for n := 1; n < len(members) && err == nil; n++ {
		*members[n].score, err = PlayPolicy(ctx, g.host.session, members[n].Policy, nil)
	}
	return err
}

// finish scores the members that never acted.
func (g *group) finish(ctx context.Context) error {
	score, err := g.host.playFrom(ctx, len(g.host.session.Calls))
	for _, m := range g.remove(everyMember) {
		score.Findings, score.Trigger = slices.Clone(score.Findings), m.triggers.of(m.Policy)
		*m.score = score
	}
	return err
}

// fork returns a host that goes on from here on its own. It is for a group's host, on which no policy has acted.
// spare, if not nil, is a fork that has ended, whose memory is used again.
func (h *host) fork(spare *host) *host {
	if spare == nil {
		spare = &host{provider: new(simulator.Provider), scorer: new(routed.Scorer), loop: new(policies.Loop)}
	}
	provider, scorer, loop := spare.provider, spare.scorer, spare.loop
	h.provider.Fork(provider)
	h.scorer.Fork(scorer, provider.Sizes())
	h.loop.Fork(loop, spare.onEvent, provider.Sizes())
	*spare = *h
	spare.provider, spare.scorer, spare.loop, spare.response.Seen = provider, scorer, loop, nil
	return spare
}

// runUnder makes a member's policy the host's.
func (h *host) runUnder(m *member) {
	h.policy, h.triggers = m.Policy, m.triggers
	h.loop.SetPolicy(m.Policy)
}
