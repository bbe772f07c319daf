package bill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

func (b bill) asContent(g profile.Group) profile.Content {
	return profile.Content{Name: words.Clip(cmp.Or(b.files[g.Name], g.Name), longestName), CostUSD: g.CostUSD, BilledTokens: g.BilledTokens}
}

func (b bill) groupAnswer() []string {
	known := lists.Filter(b.Groups, func(g profile.Group) bool { return g.Name != "unknown" })
	if len(known) == 0 {
		return []string{"They do not show their " + b.By + ", so the bill cannot be split by that."}
	}
	most := slices.MaxFunc(lists.Map(known, b.asContent), func(x, y profile.Content) int { return cmp.Compare(b.share(x), b.share(y)) })
	return []string{fmt.Sprintf("Of %s, %s has the largest share: %s.", words.Plural(len(known), b.By), most.Name, words.WholePercent(b.share(most)))}
}

// someGroups is the costliest few, or the latest few dates.
func (b bill) someGroups(most int) []profile.Group {
	if slices.Contains([]string{"day", "week", "month"}, b.By) {
		return b.Groups[max(0, len(b.Groups)-most):]
	}
	return lists.First(b.Groups, most)
}

func (b bill) groupTable() doc.Block {
	shown := b.someGroups(common.MaxRows)
	if b.brief {
		shown = b.someGroups(mostBars)
	}
	t := doc.Table("", "~"+b.By, ">cost", ">share", ">cache misses", ">sessions", ">calls")
	t.Notes = words.Showing(len(shown), len(b.Groups), "group", "the JSON")
	for _, g := range shown {
		c, cost, misses := b.asContent(g), b.dollars(g.CostUSD), b.dollars(g.MissUSD)
		if g.UnpricedCalls > 0 && g.CostUSD == 0 {
			cost, misses = common.Unknown, common.Unknown
		} else if g.UnpricedCalls > 0 {
			cost = common.AtLeastMark + cost
		}
		t.Add(c.Name, cost, words.Percent(b.share(c)), misses, units.Count(g.Sessions), units.Count(g.Calls))
	}
	if slices.ContainsFunc(shown, func(g profile.Group) bool {
		id, labelled := strings.CutPrefix(g.Name, b.By+"-")
		return labelled && b.files[id] != ""
	}) {
		t.Notes = append(t.Notes, "Each is labelled by the id of its oldest session. --names shows the real names.")
	}
	return t
}
