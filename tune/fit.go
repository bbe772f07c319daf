package tune

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A fit is how the agent was set up in one session, as far as its log shows.
type fit struct {
	session *routed.Session
	// release is the spec of the release that wrote the log, and own is what its user had set.
	release string
	own     settings
	// ownTrigger is where it compacted, if that is not where the release does.
	ownTrigger int
	// score is that of a replay so set up, and off is the share by which that misses the recorded bill.
	score *score
	off   float64
	// alike is set when it compacts as often as the log does, and at about the same size.
	alike bool
}

// distance ranks the fits of a session. Costs may agree by chance, so it takes half of the allowed error to make up for other compactions.
func (f *fit) distance() float64 {
	if f.alike {
		return f.off
	}
	return f.off + 0.05
}

// fitLogs finds for each session the release and the settings under which a replay comes closest to what was recorded.
//
// A release comes first, with the cache lifetime that the log shows. Where that compacts elsewhere than the log does,
// the user had a trigger or a window of their own. It then holds for the model's sessions that never compacted too.
func (a *advisor) fitLogs(ctx context.Context) error {
	a.fits = make([]*fit, len(a.bench.Sessions))
	if err := pool.Run(ctx, len(a.fits), func(i int) error { return a.fitRelease(ctx, i) }); err != nil {
		return err
	}
	usual := a.usualTriggers()
	return pool.Run(ctx, len(a.fits), func(i int) error {
		err := a.fitTrigger(ctx, i, usual[a.fits[i].session.MainRoute().Name])
		if s := a.fits[i].session; s != a.bench.Sessions[i] {
			a.bench.Sessions[i], a.players[i] = s, newPlayer(a.bench, i)
		}
		return err
	})
}

// fitRelease tries the releases that may have written a log, the newest first, and then each with its upkeep set otherwise.
func (a *advisor) fitRelease(ctx context.Context, i int) error {
	s := a.bench.Sessions[i]
	_, releases := agents.Of(s.Recording.Format, s.Recording.AgentVersion)
	if s.Recording.AgentVersion == "" { // the other major version would fit as well where nothing was compacted
		releases = slices.DeleteFunc(releases, func(release string) bool { return spec.Name(release) != a.agent.Preset })
	}
	if len(releases) == 0 {
		releases = []string{a.agent.Preset}
	}
	lifetime := settings{}
	if usesLongLife(s) {
		lifetime["cache_ttl"] = "route"
	}
	upkeep := lists.Filter(a.agent.Settings.Upkeep, func(values settings) bool { return values["cache_ttl"] == "" })
	for _, own := range append([]settings{nil}, upkeep...) {
		for _, release := range slices.Backward(releases) {
			if err := a.tryFit(ctx, i, fit{session: s, release: release, own: merge(lifetime, own)}, false); err != nil || a.fitsClosely(i) {
				return err
			}
		}
	}
	return nil
}

// usesLongLife reports whether any call asked for the cache's long lifetime.
func usesLongLife(s *routed.Session) bool {
	for call := range s.Calls {
		if s.LongLife(call) {
			return true
		}
	}
	return false
}

// tryFit replays a fit, and takes it if it is clearly closer than the one so far, or else if it is no worse and orEqual is set.
func (a *advisor) tryFit(ctx context.Context, i int, f fit, orEqual bool) error {
	c, err := a.presets.of(f.release, f.own)
	if err != nil {
		return err
	}
	p := a.players[i] // the search will ask it for the same replay
	if f.session != a.bench.Sessions[i] {
		p = newPlayer(&bench.Bench{Sessions: []*routed.Session{f.session}}, 0)
	}
	played, err := p.play(ctx, true, c)
	if err != nil {
		return err
	}
	f.score = played[0]
	recorded := &a.recorded[i].Metrics
	f.off = judge.Off(f.score.TotalUSD, recorded.TotalUSD)
	if recorded.UnpricedCalls > 0 || recorded.TotalUSD == 0 {
		f.off = judge.Off(float64(judge.PromptTokens(&f.score.Metrics)), float64(judge.PromptTokens(recorded)))
	}
	shown, evidence := shownTrigger(f.session.Recording)
	f.alike = f.score.Compactions == recorded.Compactions && (evidence == 0 || float64(f.trigger()) <= sameTrigger*float64(shown))
	margin := judge.LeastCostChange
	if orEqual {
		margin = -margin
	}
	if a.fits[i] == nil || f.distance() < a.fits[i].distance()-margin {
		a.fits[i] = &f
	}
	return nil
}

func (a *advisor) fitsClosely(i int) bool {
	return judge.FitsClosely(a.fits[i].distance())
}

// trigger is where the replay compacts. With no trigger of its own, that is where the provider rejects a request.
func (f *fit) trigger() int {
	window := f.session.MainRoute().ConfiguredWindow
	return min(cmp.Or(f.score.Trigger, window), window)
}

// idlePause is a pause so long that an agent may have compacted in it, whatever its trigger.
const idlePause = 50 * time.Minute

// Logs show a trigger only to within a call or two, so sizes that are within a tenth of each other count as one trigger.
const sameTrigger = 1.1

// shownTrigger is the trigger that a log shows: just over the usual prompt before a compaction, or over its largest prompt if it
// has none. evidence counts one for each such compaction that the user may have asked for, and two if the log rules that out.
func shownTrigger(r *routed.Recording) (trigger, evidence int) {
	peak := largestPrompt(r)
	var sizes []int
	for _, c := range r.Compactions {
		if c.Manual || !c.Summarizes() || c.Call == 0 || c.Call == len(r.Calls) {
			continue
		}
		before := &r.Calls[c.Call-1]
		if 4*before.Usage.Prompt < 3*peak || r.Calls[c.Call].At-before.At > idlePause {
			continue
		}
		sizes = append(sizes, before.Usage.Prompt)
		if evidence++; c.Automatic {
			evidence++
		}
	}
	if evidence == 0 {
		return peak + 1, 0
	}
	return median(sizes) + 1, evidence
}

func largestPrompt(r *routed.Recording) (peak int) {
	for i := range r.Calls {
		peak = max(peak, r.Calls[i].Usage.Prompt)
	}
	return peak
}

func median(values []int) int { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compactsEarlier reports whether a log compacted well before its release would have.
func (a *advisor) compactsEarlier(i int) bool {
	trigger, evidence := shownTrigger(a.fits[i].session.Recording)
	return evidence > 0 && !a.fitsClosely(i) && sameTrigger*float64(trigger) < float64(a.fits[i].trigger())
}

// usualTriggers has the trigger of each model whose logs compact earlier than their release, too often for the user to have asked.
func (a *advisor) usualTriggers() map[string]int {
	shown, evidence := map[string][]int{}, map[string]int{}
	for i, f := range a.fits {
		if trigger, weight := shownTrigger(f.session.Recording); a.compactsEarlier(i) {
			model := f.session.MainRoute().Name
			shown[model] = append(shown[model], trigger)
			evidence[model] += weight
		}
	}
	usual := map[string]int{}
	for model, triggers := range shown {
		if evidence[model] > 1 {
			usual[model] = median(triggers)
		}
	}
	for _, f := range a.fits { // the sessions that went past it had no such trigger, and may be the rule
		model := f.session.MainRoute().Name
		if trigger, _ := shownTrigger(f.session.Recording); float64(trigger) > sameTrigger*float64(usual[model]) {
			evidence[model]--
		}
	}
	maps.DeleteFunc(usual, func(model string, _ int) bool { return evidence[model] <= 0 })
	return usual
}

// fitTrigger tries a session with the trigger that is usual on its model, if there is one, and with the one that its own log shows.
func (a *advisor) fitTrigger(ctx context.Context, i, usual int) error {
	first := *a.fits[i]
	shown, evidence := shownTrigger(first.session.Recording)
	later := float64(shown) > sameTrigger*float64(first.trigger())
	earlier := a.compactsEarlier(i) && (usual > 0 || evidence > 1)
	if float64(shown) <= sameTrigger*float64(usual) {
		if err := a.tryTrigger(ctx, i, first, usual, true); err != nil {
			return err
		}
	}
	if (earlier || later) && !judge.FitsClosely(a.fits[i].off) {
		return a.tryTrigger(ctx, i, first, shown, false)
	}
	return nil
}

// tryTrigger moves the trigger of a fit, in the way that the agent's user would have.
func (a *advisor) tryTrigger(ctx context.Context, i int, f fit, trigger int, orEqual bool) (err error) {
	window, buffer := f.session.MainRoute().ConfiguredWindow, a.agent.Settings.Buffer
	f.ownTrigger = trigger
	switch {
	case buffer != nil && trigger+buffer(window) < window: // the agent believed in a smaller window, as it does with some providers
		route := a.route
		route.ConfiguredWindow = (trigger + buffer(trigger+buffer(trigger)) + 999) / 1000 * 1000
		if f.session, err = f.session.Recording.On(&route); err != nil {
			return err
		}
	case buffer != nil:
		f.own = merge(f.own, settings{"buffer": strconv.Itoa(max(1, window-trigger))})
	case a.agent.Settings.Trigger == "ratio":
		f.own = merge(f.own, settings{"ratio": ratioOf(min(trigger, window), window)})
	default:
		f.own = merge(f.own, settings{"at": strconv.Itoa(trigger)})
	}
	return a.tryFit(ctx, i, f, orEqual)
}

// misfit is why nothing can be claimed on a session, or "" if its replay stands for it.
func (a *advisor) misfit(i int) string {
	if a.fits == nil {
		return ""
	}
	f, recorded := a.fits[i], a.recorded[i]
	has := func(is func(session.Compaction) bool) bool {
		return slices.ContainsFunc(f.session.Recording.Compactions, is)
	}
	switch {
	case f.score.Served < recorded.Served:
		return "unserved_calls"
	case judge.StandsFor(f.off):
		return ""
	case has(func(c session.Compaction) bool { return c.Manual }):
		return "manual_compaction"
	case has(func(c session.Compaction) bool { return !c.Summarizes() }):
		return "pruning"
	case recorded.Compactions+f.score.Compactions > 0:
		return "other_compactions"
	}
	return "cache"
}
