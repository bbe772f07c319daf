package routed

import (
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// CachePrediction holds the cache rules against one recorded call.
type CachePrediction struct {
	// Call counts from 0.
	Call, Prompt int
	// Recorded and Predicted are cache reads.
	Recorded, Predicted int
	// Cause is the likeliest reason why they differ. It is empty if they match.
	Cause string
	// UserTurn is set when the call answers a user's message, and Idle is how long the cache had been unused.
	UserTurn bool
	Idle     time.Duration
	// These are costs of the prompt: as recorded; by the rules alone, without
	// and with the measured evictions; and with the call's override.
	RecordedUSD, NoEvictionUSD, RulesOnlyUSD, SimulatedUSD float64
}

// A predicted cache read matches if it is off by at most one token in matchShare of the prompt.
const matchShare = 50

func matches(predicted int, recorded estimator.Usage) bool {
	return max(predicted-recorded.CacheRead, recorded.CacheRead-predicted) <= max(simulator.CacheTolerance, recorded.Prompt/matchShare)
}

// hasCacheRead reports whether the log says how much call i read from the cache.
func (r *Recording) hasCacheRead(i int) bool {
	return r.Has.Usage && r.Has.Cache && r.Calls[i].Usage.Prompt > 0
}

// compareWithRules predicts the cache read of each call. Where the log has another, it notes an override that gives that one.
func (r *Recording) compareWithRules(compare func(CachePrediction)) {
	r.overrides = make([]simulator.CacheOverride, 1)
	r.setOverride(0, r.firstOverride())
	r.walk(func(now *step) {
		i, rules := now.call, &now.predicted
		r.Peak = max(r.Peak, now.uncompacted)
		if !r.hasCacheRead(i) {
			return
		}
		route := r.model(i).unlimited
		billed := r.billedUsage(now)
		rules.Usage.CacheRead = min(rules.Usage.CacheRead, billed.Prompt)
		predicted := rules.Usage.CacheRead
		expected, simulated := predicted, predicted
		if i > 0 {
			expected = route.ExpectedRead(predicted, r.userTurn(i), now.idle)
		}
		r.noteMarkedPrefix(i)
		if override := r.inferOverride(i, billed, rules); override != (simulator.CacheOverride{}) {
			r.setOverride(i, override)
			replayed := *rules
			if override.Survived {
				replayed.Miss = ""
			}
			simulated = min(override.Read(&replayed), billed.Prompt)
		}
		if compare == nil {
			return
		}
		x := r.billedExchange(i, route, &simulator.Response{Usage: billed})
		c := CachePrediction{
			Call: i, Prompt: billed.Prompt, Recorded: billed.CacheRead, Predicted: predicted, UserTurn: r.calls[i].userTurn, Idle: now.idle,
			RecordedUSD:   x.Bill().Input(),
			NoEvictionUSD: r.promptCost(i, predicted, rules), RulesOnlyUSD: r.promptCost(i, expected, rules), SimulatedUSD: r.promptCost(i, simulated, rules),
		}
		if !matches(predicted, billed) {
			c.Cause = r.cause(i, billed, rules)
		}
		compare(c)
	})
}

// promptCost is what the simulator bills for a recorded prompt with some cache read.
func (r *Recording) promptCost(i, read int, rules *simulator.Response) float64 {
	model, prompt, written := r.model(i), r.Calls[i].Usage.Prompt, 0
	if model.declinedCache() { // it is replayed with none
		read = 0
	} else if rules.Usage.CacheWrite > 0 {
		written = prompt - read
	}
	return model.unlimited.BillTokens(prompt, read, written, 0, r.calls[i].longLife).Input()
}

// billedUsage is the recorded usage of a call's prompt, with what the log lacks taken from the rules.
func (r *Recording) billedUsage(now *step) estimator.Usage {
	i, rules := now.call, &now.predicted
	logged, model := &r.Calls[i].Usage, r.model(i)
	usage := estimator.Usage{Prompt: logged.Prompt, CacheRead: logged.CacheRead, CacheWrite: logged.CacheWrite}
	if !r.hasCacheRead(i) {
		usage = estimator.Usage{Prompt: rules.Usage.Prompt}
		if r.Has.Usage && logged.Prompt > 0 {
			usage.Prompt = logged.Prompt
		}
		usage.CacheRead = min(rules.Usage.CacheRead, usage.Prompt)
		if !r.Has.Usage || !r.Has.Cache {
			usage.CacheRead = model.unlimited.ExpectedRead(usage.CacheRead, r.userTurn(i), now.idle)
		}
	}
	switch {
	case model.declinedCache():
		usage.CacheRead = 0
	case (!r.reportsWrites || !r.hasCacheRead(i)) && rules.Usage.CacheWrite > 0: // what is read later must have been written
		usage.CacheWrite = usage.Prompt - usage.CacheRead
	}
	return usage
}

// billedExchange is call i with its billed usage. Writes that the log does not state have the session's lifetime.
func (r *Recording) billedExchange(i int, route *simulator.Route, response *simulator.Response) metrics.Exchange {
	logged := &r.Calls[i].Usage
	return metrics.Exchange{
		Route: route, Response: response, LongLife: r.calls[i].longLife && logged.CacheWrite == 0, LongWrites: logged.CacheWriteLong,
	}
}

// cause is the likeliest reason for a mismatch.
func (r *Recording) cause(i int, recorded estimator.Usage, got *simulator.Response) string {
	more, start := recorded.CacheRead > got.Usage.CacheRead, r.sharedStart()
	switch {
	case r.model(i).declinedCache():
		return "the agent does not ask for caching"
	case strings.HasSuffix(r.Calls[i].MissReason, "_changed"): // the others, such as "unavailable", give no cause
		return "the provider says: " + strings.ReplaceAll(r.Calls[i].MissReason, "_", " ")
	case r.calls[i].compacted:
		return "recorded compaction: the part of the prefix that it kept is not logged"
	case more && got.Miss == cachemiss.Expired && recorded.CacheRead > start:
		return "the cache outlived its lifetime"
	case more && recorded.CacheRead <= start:
		return "another session kept the prefix cached"
	case more && got.Miss != "":
		return "more was kept than the rule allows: " + string(got.Miss)
	case more:
		return "the cache held more than the last prompt"
	case got.Miss != "":
		return "more was lost than the rule takes: " + string(got.Miss)
	case recorded.CacheRead <= start:
		return "eviction, or a change in the system prompt or tools"
	default:
		return "partial miss: an unlogged edit, or a server with an older entry"
	}
}
