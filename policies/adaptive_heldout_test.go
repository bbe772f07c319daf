package policies_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

var figures = flag.Bool("figures", false, "print the tables of docs/adaptive.md, which takes some minutes")

// gemini-cli comes last. It is so far from the others that it would hide them in a mean.
var rivals = []string{"jan", "pi", "reasonix", "codex", "claude-code", "opencode", "gemini-cli"}

// These run from the cheapest setting to the one that loses least.
var (
	adaptiveSettings = strings.Fields(`context=10k context=30k context=55k context=80k context=120k context=160k
		context=240k context=400k context=1M,retain=0.8 context=1000M,retain=0.8`)
	clairvoyantSettings = strings.Fields("loss_usd=0 loss_usd=0.05 loss_usd=0.5 loss_usd=100")
)

// heldOut is the real sessions of the repositories on which nothing of adaptive was fitted or chosen.
type heldOut struct {
	*testing.T
	bench *bench.Bench
	// repository numbers that of each session.
	repository   []int
	repositories int
	// filter, if set, is what tool results pass.
	filter *bench.Filter
}

func holdOut(t *testing.T, window int) *heldOut {
	t.Helper()
	input, err := transcript.Read(t.Context(), corpus.Half(t, 1), transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return heldOutOf(t, input.Sessions, corpus.Repositories(t), window)
}

// heldOutOf takes sessions, with the repository of each file.
func heldOutOf(t *testing.T, sessions []*transcript.Session, sources map[string]string, window int) *heldOut {
	t.Helper()
	prepared, err := bench.Prepare(t.Context(), sessions)
	if err != nil {
		t.Fatal(err)
	}
	h := &heldOut{T: t}
	if h.bench, err = prepared.On(t.Context(), simulator.Spec{Window: window}); err != nil {
		t.Fatal(err)
	}
	numbers := map[string]int{}
	for _, s := range prepared.Provenance().Sessions {
		if _, seen := numbers[sources[s.File]]; !seen {
			numbers[sources[s.File]] = len(numbers)
		}
		h.repository = append(h.repository, numbers[sources[s.File]])
	}
	h.repositories = len(numbers)
	return h
}

// play gives the score of each spec on each session. change, if not nil, is applied to each policy.
func (h *heldOut) play(change func(*policies.Policy), specs ...string) [][]replay.SessionScore {
	h.Helper()
	contenders, err := replay.Contenders(specs...)
	if err != nil {
		h.Fatal(err)
	}
	scores := make([][]replay.SessionScore, len(contenders))
	for i, c := range contenders {
		scores[i] = make([]replay.SessionScore, len(h.repository))
		if change != nil {
			change(c.Policy)
		}
		contenders[i] = bench.Filtered(c, h.filter)
	}
	batches := bench.Batches(contenders, len(h.repository), 0)
	err = bench.Each(h.Context(), 0, len(h.repository), len(batches), func(s, b int) error {
		return h.bench.PlayBatch(h.Context(), contenders, batches[b], s, func(c int) *replay.SessionScore { return &scores[c][s] })
	})
	if err != nil {
		h.Fatal(err)
	}
	return scores
}

func specsOf(name string, settings []string, more string) []string {
	var specs []string
	for _, setting := range settings {
		specs = append(specs, name+":"+setting+more)
	}
	return specs
}

// trade is a total cost, and both kinds of loss for it.
type trade struct{ usd, lost, forced float64 }

// pairing is a rival and the settings of another policy, by repository, on the priced sessions that all of them complete.
type pairing struct {
	rival    []trade
	settings [][]trade
	sessions int
}

func (h *heldOut) pair(rival []replay.SessionScore, settings [][]replay.SessionScore) *pairing {
	c := &pairing{rival: make([]trade, h.repositories), settings: make([][]trade, len(settings))}
	for i := range settings {
		c.settings[i] = make([]trade, h.repositories)
	}
	add := func(sum *trade, score *replay.SessionScore) {
		sum.usd += score.TotalUSD
		sum.lost += score.LostContext
		sum.forced += float64(score.ForcedRereads)
	}
	for s, repository := range h.repository {
		incomplete := func(scores []replay.SessionScore) bool { return scores[s].End != bench.Completed }
		if rival[s].UnpricedCalls > 0 || incomplete(rival) || slices.ContainsFunc(settings, incomplete) {
			continue
		}
		c.sessions++
		add(&c.rival[repository], &rival[s])
		for i := range settings {
			add(&c.settings[i][repository], &settings[i][s])
		}
	}
	return c
}

// saving is the percent by which the cheapest setting that loses no more than the rival is cheaper, on a sample of
// repositories. It reads between neighbouring settings. If each loses more, the one that loses least stands in, and it says so.
func (c *pairing) saving(sample []int) (percent float64, losesMore bool) {
	sum := func(trades []trade) (total trade) {
		for _, r := range sample {
			total.usd += trades[r].usd
			total.lost += trades[r].lost
			total.forced += trades[r].forced
		}
		return total
	}
	rival, before := sum(c.rival), sum(c.settings[0])
	best, least := math.Inf(1), before
	for _, setting := range c.settings {
		now := sum(setting)
		if now.lost <= rival.lost && now.forced <= rival.forced {
			back := min(wayBack(now.lost, before.lost, rival.lost), wayBack(now.forced, before.forced, rival.forced))
			best = min(best, now.usd, now.usd+(before.usd-now.usd)*back)
		}
		if now.lost < least.lost {
			least = now
		}
		before = now
	}
	if losesMore = math.IsInf(best, 1); losesMore {
		best = least.usd
	}
	return 100 * (1 - best/rival.usd), losesMore
}

// wayBack is the share of the way from one setting's loss to that of the one before that stays within a limit.
func wayBack(now, before, limit float64) float64 {
	if before <= limit {
		return 1
	}
	return (limit - now) / (before - now)
}

func (h *heldOut) everyRepository() []int {
	all := make([]int, h.repositories)
	for i := range all {
		all[i] = i
	}
	return all
}

func meanSaving(pairings []*pairing, sample []int) float64 {
	mean := 0.0
	for _, c := range pairings {
		saving, _ := c.saving(sample)
		mean += saving / float64(len(pairings))
	}
	return mean
}

// describe gives the mean saving of some pairings, with its 95% bootstrap interval over repositories.
func (h *heldOut) describe(pairings ...*pairing) string {
	random := rand.New(rand.NewPCG(1, 2))
	means, sample := make([]float64, 2000), make([]int, h.repositories)
	for i := range means {
		for r := range sample {
			sample[r] = random.IntN(h.repositories)
		}
		means[i] = meanSaving(pairings, sample)
	}
	slices.Sort(means)
	text := fmt.Sprintf("%.1f%% (%.0f to %.0f)", meanSaving(pairings, h.everyRepository()),
		stat.Quantile(0.025, stat.Empirical, means, nil), stat.Quantile(0.975, stat.Empirical, means, nil))
	unmatched := 0
	for _, c := range pairings {
		if _, losesMore := c.saving(h.everyRepository()); losesMore {
			unmatched++
		}
	}
	if unmatched > 0 {
		text += fmt.Sprintf(", but loses more than %d of %d", unmatched, len(pairings))
	}
	return text
}

func (h *heldOut) pairEach(rivals, settings [][]replay.SessionScore) []*pairing {
	var pairings []*pairing
	for _, rival := range rivals {
		pairings = append(pairings, h.pair(rival, settings))
	}
	return pairings
}

func TestAdaptiveIsCheaperThanEachPresetOnHeldOutRepositories(t *testing.T) {
	if testing.Short() {
		t.Skip("it replays 299 real sessions")
	}
	h := holdOut(t, 200_000)
	settings := h.play(nil, "adaptive:context=80k", "adaptive", "adaptive:context=160k", "adaptive:context=300k")
	for i, c := range h.pairEach(h.play(nil, rivals...), settings) {
		if saving, losesMore := c.saving(h.everyRepository()); saving <= 0 || losesMore {
			t.Errorf("against %s it saves %.1f%%, and loses more: %t", rivals[i], saving, losesMore)
		}
	}
}

// TestAdaptiveFigures prints the savings of docs/adaptive.md, and what is left of them without each part of the policy.
// A saving is in total_usd, at the setting that loses no more context than the rival, on the priced sessions that both complete.
// Its interval is over repositories. The presets were not made for a window of 64,000: they thrash there, and pi and
// gemini-cli complete under a quarter of the sessions, so the large savings at that window say little.
func TestAdaptiveFigures(t *testing.T) {
	if !*figures {
		t.Skip("run with -figures -v")
	}
	table := func(window int, name string, settings []string) {
		t.Run(fmt.Sprint(name, "/", window), func(t *testing.T) {
			h := holdOut(t, window)
			pairings := h.pairEach(h.play(nil, rivals...), h.play(nil, specsOf(name, settings, "")...))
			t.Logf("%d sessions of %d repositories", len(h.repository), h.repositories)
			for i, rival := range rivals {
				t.Logf("| `%s` | %d | %s |", rival, pairings[i].sessions, h.describe(pairings[i]))
			}
			t.Logf("| Mean | | %s |", h.describe(pairings...))
			t.Logf("| Mean without `gemini-cli` | | %s |", h.describe(pairings[:6]...))
		})
	}
	for _, window := range []int{200_000, 64_000, 1_000_000} {
		table(window, "adaptive", adaptiveSettings)
		table(window, replay.Clairvoyant, clairvoyantSettings)
	}
	t.Run("parts", func(t *testing.T) {
		h := holdOut(t, 200_000)
		shipped := h.play(nil, rivals[:6]...)
		without := func(part string, change func(*policies.Policy), more string) {
			t.Logf("without %s: %s", part, h.describe(h.pairEach(shipped, h.play(change, specsOf("adaptive", adaptiveSettings, more)...))...))
		}
		without("warming", nil, ",keep_warm=0")
		without("any upkeep", nil, ",keep_warm=0,cache_ttl=route")
		for _, part := range slices.Sorted(maps.Keys(policies.AdaptiveParts)) {
			without(part, policies.AdaptiveParts[part], "")
		}
	})
}
