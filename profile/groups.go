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

// labelSessions gives each session its name under the keys that hold for all of its requests. One that the log lacks is empty.
func labelSessions(parts []*part, names bool) {
	folders := topFolders(parts)
	for i := range parts {
		s := parts[i].session.Recording
		agent, version := s.Format, ""
		if a, _ := agents.Of(s.Format, s.AgentVersion); a != nil {
			agent = a.Name
		}
		if s.AgentVersion != "" {
			version = agent + " " + s.AgentVersion
		}
		parts[i].labels = map[string]string{"session": s.ID, "agent": agent, "version": version, "project": s.Project, "folder": folders[i]}
	}
	if !names {
		hide(parts, "project")
		hide(parts, "folder")
	}
}

// hide names each group of a key after the id of its oldest session. That label
// owes nothing to the real name, so it cannot be guessed from one, and it stays as later logs are added.
func hide(parts []*part, key string) {
	oldest := map[string]*routed.Recording{}
	for i := range parts {
		name, s := parts[i].labels[key], parts[i].session.Recording
		if oldest[name] == nil || s.Start.Before(oldest[name].Start) {
			oldest[name] = s
		}
	}
	for i := range parts {
		if name := parts[i].labels[key]; name != "" {
			parts[i].labels[key] = key + "-" + oldest[name].ID
		}
	}
}

// topFolders has for each session the first folder that its log does not share with all others, or else the one that all lie in.
// Agents keep logs in folders by date or by session, and a team's folder of those is then split by person.
func topFolders(parts []*part) []string {
	paths := make([][]string, len(parts))
	var shared []string
	for i := range parts {
		file := parts[i].session.Recording.File
		folder, err := filepath.Abs(filepath.Dir(file))
		if err != nil || file == "" || file == "-" {
			continue
		}
		paths[i] = strings.Split(filepath.ToSlash(folder), "/")
		if shared == nil {
			shared = paths[i]
		}
		for len(shared) > len(paths[i]) || !slices.Equal(shared, paths[i][:len(shared)]) {
			shared = shared[:len(shared)-1]
		}
	}
	folders := make([]string, len(parts))
	for i, path := range paths {
		if len(path) > len(shared) {
			folders[i] = path[len(shared)]
		} else if path != nil {
			folders[i] = path[len(path)-1]
		}
	}
	return folders
}

// countInGroup adds a request to its group under a key.
func (p *part) countInGroup(key string, r *routed.RecordedRequest) {
	s, name := p.session.Recording, p.labels[key]
	if key == "model" {
		name = r.Route.Name
	} else if write := dateNames[key]; write != nil && !s.Start.IsZero() {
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
	for i := range parts {
		for name, g := range parts[i].groups {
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
