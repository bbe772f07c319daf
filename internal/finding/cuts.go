package finding

// Cut is a compaction: the call at which it took effect, and the size of the prompt before and after it.
type Cut struct {
	Call   int `json:"call"`
	Before int `json:"before"`
	After  int `json:"after"`
}

// CompareCuts says how the compactions of a session differ from those that it had in a baseline.
// It goes by the first of each, since the two had the same history until then.
func CompareCuts(old, now []Cut) Finding {
	if len(old) > 0 && len(now) > 0 {
		was, is := old[0], now[0]
		under := func(a, b int) bool { return 10*a < 9*b } // one large result moves a cut by less, as a rule
		switch {
		case under(is.Before, was.Before):
			return Finding{Code: CompactsEarlier, Call: is.Call, Count: 1, Amount: is.Before, Of: was.Before}
		case under(was.Before, is.Before):
			return Finding{Code: CompactsLater, Call: is.Call, Count: 1, Amount: is.Before, Of: was.Before}
		case is.After > 0 && under(is.After, was.After):
			return Finding{Code: KeepsLess, Call: is.Call, Count: 1, Amount: is.After, Of: was.After}
		case was.After > 0 && under(was.After, is.After):
			return Finding{Code: KeepsMore, Call: is.Call, Count: 1, Amount: is.After, Of: was.After}
		}
	}
	for i := range max(len(old), len(now)) {
		switch {
		case i == len(now), i < len(old) && old[i].Call < now[i].Call:
			return Finding{Code: CutMissing, Call: old[i].Call, Count: 1, Of: old[i].Before}
		case i == len(old), now[i].Call < old[i].Call:
			return Finding{Code: CutAdded, Call: now[i].Call, Count: 1, Amount: now[i].Before}
		}
	}
	same := Finding{Code: SameCuts, Call: 1, Count: 1}
	if len(now) > 0 {
		same.Call = now[0].Call
	}
	return same
}
