package gate

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/regression"
)

// causeList collects what differs between a baseline and a run.
type causeList []regression.Cause

// changed adds a cause if a value changed, unless another policy or route has given the same one.
func (l *causeList) changed(code regression.Code, route, old, now string) {
	listed := func(c regression.Cause) bool {
		return c.Code == code && c.Route == route && c.Old == old && c.New == now
	}
	if (old != now || code == regression.SettingsChanged) && !slices.ContainsFunc(*l, listed) {
		*l = append(*l, regression.Cause{Code: code, Route: route, Old: old, New: now})
	}
}

// about adds a cause if there are any sessions or policies that it is about.
func (l *causeList) about(code regression.Code, names []string) {
	if len(names) > 0 {
		*l = append(*l, regression.Cause{Code: code, Names: names})
	}
}

func causes(old, now *baseline, sessions *matching[session], setups *matching[setup]) causeList {
	found := causeList{}
	if len(old.setups) == 0 {
		return found
	}
	for _, p := range setups.pairs {
		was, is := &old.setups[p.old], &now.setups[p.now]
		found.changed(regression.PolicyChanged, "", was.Policy, is.Policy)
		switch {
		case was.Route != is.Route:
			found.changed(regression.RouteChanged, "", was.Route, is.Route)
		case was.Model != is.Model && was.Model != "" && is.Model != "":
			found.changed(regression.ModelChanged, is.Route, was.Model, is.Model)
		case was.RouteDigest != is.RouteDigest && was.Model == "":
			found.changed(regression.SettingsChanged, is.Route, "", is.Model)
		case was.RouteDigest != is.RouteDigest:
			found.changed(regression.SettingsChanged, is.Route, "", "")
		}
	}
	var reread, missing, changed []string
	for _, p := range sessions.pairs {
		if old.sessions[p.old].Digest != now.sessions[p.now].Digest {
			reread = append(reread, now.sessions[p.now].ID)
		}
	}
	removed, added := sessions.unpaired()
	for _, id := range removed {
		if _, isAdded := slices.BinarySearch(added, id); isAdded { // a result's sessions are sorted by ID
			changed = append(changed, id)
		} else {
			missing = append(missing, id)
		}
	}
	removedSetups, addedSetups := setups.unpaired()
	found.about(regression.PoliciesAdded, addedSetups)
	found.about(regression.SessionsAdded, added)
	found.about(regression.SessionsReread, reread)
	found.changed(regression.CatalogChanged, "", old.catalog, now.catalog)
	found.changed(regression.ToolChanged, "", old.tool, now.tool)
	if old.upgraded {
		found = append(found, regression.Cause{Code: regression.PredatesEffects})
	} else if old.predatesContents {
		found = append(found, regression.Cause{Code: regression.PredatesContents})
	}
	found.about(regression.SessionsMissing, missing)
	found.about(regression.SessionsChanged, changed)
	found.about(regression.PoliciesMissing, removedSetups)
	return found
}
