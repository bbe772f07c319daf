package profile

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Group is a part of the bill.
type Group struct {
	// Name is "unknown" for what the logs do not place.
	Name    string  `json:"name"`
	CostUSD float64 `json:"cost_usd"`
	// Sessions counts those with a request in the group. UnpricedCalls of the Calls have no price.
	Sessions      int `json:"sessions"`
	Calls         int `json:"calls"`
	UnpricedCalls int `json:"unpriced_calls"`
	BilledTokens  int `json:"billed_tokens"`
	// MissUSD is the part of CostUSD that cache misses cost beyond hits.
	MissUSD float64 `json:"cache_miss_usd"`
}

// Keys lists what Options.By takes.
func Keys() []string {
	return []string{"day", "week", "month", "folder", "project", "model", "agent", "version", "session"}
}

const unknown = "unknown"

// dateNames writes the time of a request, in UTC, as the name of its group. A week is named by its Monday.
var dateNames = map[string]func(time.Time) string{
	"day":   func(t time.Time) string { return t.Format(time.DateOnly) },
	"week":  func(t time.Time) string { return t.AddDate(0, 0, -(int(t.Weekday())+6)%7).Format(time.DateOnly) },
	"month": func(t time.Time) string { return t.Format("2006-01") },
}

// labels are a session's names under the keys that hold for all of its requests. One that the log lacks is empty.
type labels struct{ agent, version, project, folder string }

func labelSessions(parts []*part, names bool) {
	folders := topFolders(parts)
	for _, p := range parts {
		s := p.session.Recording
		p.labels = labels{agent: s.Format, project: s.Project, folder: folders[p.folder()]}
		if a, _ := agents.Of(s.Format, s.AgentVersion); a != nil {
			p.labels.agent = a.Name
		}
		if s.AgentVersion != "" {
			p.labels.version = p.labels.agent + " " + s.AgentVersion
		}
	}
	if !names {
		hide(parts, "project", func(p *part) *string { return &p.labels.project })
		hide(parts, "folder", func(p *part) *string { return &p.labels.folder })
	}
}

// hide names each group of a key after the id of its oldest session. That label
// owes nothing to the real name, so it cannot be guessed from one, and it stays as later logs are added.
func hide(parts []*part, key string, label func(*part) *string) {
	named := lists.Filter(parts, func(p *part) bool { return *label(p) != "" })
	for _, group := range lists.Group(named, func(p *part) string { return *label(p) }) {
		oldest := slices.MinFunc(group, func(a, b *part) int { return a.session.Recording.Start.Compare(b.session.Recording.Start) })
		for _, p := range group {
			*label(p) = key + "-" + oldest.session.ID
		}
	}
}

// topFolders names each folder of logs by the first folder on its path that not all share, or else by the one that all lie in.
// Agents keep logs in folders by date or by session, and a team's folder of those is then split by person.
func topFolders(parts []*part) map[string]string {
	paths := map[string][]string{}
	var shared []string
	for _, dir := range lists.Distinct(lists.Map(parts, (*part).folder)) {
		folder, err := filepath.Abs(dir)
		if err != nil || dir == "" {
			continue
		}
		path := strings.Split(filepath.ToSlash(folder), "/")
		if paths[dir] = path; shared == nil {
			shared = path
		}
		for len(shared) > len(path) || !slices.Equal(shared, path[:len(shared)]) {
			shared = shared[:len(shared)-1]
		}
	}
	names := map[string]string{}
	for dir, path := range paths {
		names[dir] = path[min(len(shared), len(path)-1)]
	}
	return names
}

// folder is where the session's log lies, or "" if it came from no file.
func (p *part) folder() string {
	if file := p.session.Recording.File; file != "" && file != "-" {
		return filepath.Dir(file)
	}
	return ""
}

// countInGroup adds a request to its group under a key.
func (p *part) countInGroup(key string, r *routed.RecordedRequest) {
	s, l := p.session.Recording, &p.labels
	name := map[string]string{"session": s.ID, "model": r.Route.Name, "agent": l.agent, "version": l.version, "project": l.project, "folder": l.folder}[key]
	if write := dateNames[key]; write != nil && !s.Start.IsZero() {
		name = write(s.Start.Add(s.Calls[min(r.Call, len(s.Calls)-1)].At).UTC())
	}
	name = cmp.Or(name, unknown)
	one := Group{CostUSD: r.Bill().Total(), BilledTokens: r.Response.Usage.Prompt + r.Response.Usage.Output, MissUSD: r.MissUSD}
	if r.Purpose == metrics.Call {
		one.Calls = 1
	}
	if isUnpriced(r) {
		one.UnpricedCalls = 1
	}
	if p.groups[name] == nil {
		p.groups[name] = &Group{Name: name, Sessions: 1}
	}
	p.groups[name].add(&one)
}

func (g *Group) add(more *Group) {
	g.CostUSD += more.CostUSD
	g.MissUSD += more.MissUSD
	g.Sessions += more.Sessions
	g.Calls += more.Calls
	g.UnpricedCalls += more.UnpricedCalls
	g.BilledTokens += more.BilledTokens
}

// sumGroups lists dates in their order, and other groups with the costliest first.
func (p *Profile) sumGroups(parts []*part) {
	sums := map[string]*Group{}
	for _, one := range parts {
		for name, g := range one.groups {
			if sums[name] == nil {
				sums[name] = &Group{Name: name}
			}
			sums[name].add(g)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		round(&sums[name].CostUSD, &sums[name].MissUSD)
		p.Groups = append(p.Groups, *sums[name])
	}
	if dateNames[p.By] == nil {
		slices.SortStableFunc(p.Groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), b.BilledTokens-a.BilledTokens) })
	}
	if g := sums[unknown]; g != nil {
		reason := ""
		if p.By == "project" || dateNames[p.By] != nil {
			reason = ": no trace holds dates or projects, so profile the logs if you have them"
		}
		p.Warn("key_unknown", fmt.Sprintf("the %s is unknown in %s sessions%s", p.By, words.OutOf(g.Sessions, len(parts)), reason))
	}
}
