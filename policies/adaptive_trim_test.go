package policies_test

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/internal/filter"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// TestFiguresOnText prints the figures of docs/adaptive.md that need logs with text, since older traces cannot show forced re-reads.
// The logs are long ones, of 11 held-out repositories. Nothing of the trimmer was tuned on them.
func TestFiguresOnText(t *testing.T) {
	if !*figures {
		t.Skip("run with -figures -v")
	}
	paths, repositories := corpus.LogsOfHalf(t, 1)
	input, err := transcript.Read(t.Context(), paths, transcript.Options{IndexText: true})
	if err != nil {
		t.Fatal(err)
	}
	h := heldOutOf(t, input.Sessions, repositories, 200_000)
	t.Logf("%d sessions of %d repositories", len(h.repository), h.repositories)
	filters := []*bench.Filter{nil}
	for _, name := range []string{"trim", "trim-numbers"} {
		filters = append(filters, &bench.Filter{Name: name, Sessions: map[*transcript.Session]*routed.Filtering{}})
	}
	for _, s := range input.Sessions {
		text, err := input.Text(t.Context(), s)
		for _, f := range filters[1:] {
			if err == nil {
				f.Sessions[s], err = filter.Own[f.Name].Apply(t.Context(), s, text)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	row := func(title string, pairings []*pairing) {
		t.Logf("| %s | %s | %s | %s | on %d sessions", title, h.describe(pairings[1]), h.describe(pairings[0]), h.describe(pairings[2]), pairings[0].sessions)
	}
	three := []string{"jan", "pi", "claude-code"}
	shipped := h.play(nil, three...)
	t.Log("| Against | pi | jan | claude-code |")
	for _, h.filter = range filters {
		adaptive := h.play(nil, specsOf("adaptive", adaptiveSettings, "")...)
		if h.filter == nil {
			row("adaptive", h.pairEach(shipped, adaptive))
			continue
		}
		row("adaptive with "+h.filter.Name, h.pairEach(shipped, adaptive))
		row("the same, if they trim too", h.pairEach(h.play(nil, three...), adaptive))
	}
	h.filter = nil
	six := slices.Concat(shipped, h.play(nil, "reasonix", "codex", "opencode"))
	clairvoyant := h.pairEach(six, h.play(nil, specsOf(replay.Clairvoyant, clairvoyantSettings, "")...))
	row(replay.Clairvoyant, clairvoyant)
	t.Logf("%s against six presets: %s", replay.Clairvoyant, h.describe(clairvoyant...))
}
