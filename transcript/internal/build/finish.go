package build

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// finish sizes the draft into a session, and lets go of all else that it holds.
func (d *draft) finish() {
	fromText := !d.textless && !d.Premeasured
	d.models = models{}
	d.reviewUsage()
	knownPrefix := 0
	if d.sharedCompactions > 0 {
		// The session that counts that compaction undoes it. This one starts from its result.
		knownPrefix = d.size(0).out.Prefix.Size
		d.startAfter(d.compactions[d.sharedCompactions-1])
	}
	sz := d.size(knownPrefix)
	for !sz.billSums() {
		sz = d.size(knownPrefix)
	}
	sz.keepOwnCalls()
	done := draft{src: d.src, id: d.id, finished: sz.out}
	if fromText {
		done.counts = max(d.counts, ExtraCounts)
		if d.src.batch.Texts != nil {
			done.text = sz.textIndex()
		}
	}
	*d = done
}

// startAfter cuts off the history before a compaction that another session counts.
func (d *draft) startAfter(c draftCompaction) {
	moved := make([]int32, len(d.messages))
	for i := range moved {
		moved[i] = int32(max(i-c.messages, -1))
	}
	d.messages = d.messages[c.messages:]
	d.calls = d.calls[c.Call:]
	d.compactions = d.compactions[d.sharedCompactions:]
	d.Midway = true
	d.sharedCalls -= c.Call
	d.sharedCompactions = 0
	for i := range d.calls {
		d.calls[i].Messages -= c.messages
		d.calls[i].Needs = needs.Renumber(d.calls[i].Needs, moved)
		d.calls[i].Edits = needs.Renumber(d.calls[i].Edits, moved)
	}
	for i := range d.compactions {
		d.compactions[i].Call -= c.Call
		d.compactions[i].messages -= c.messages
		d.compactions[i].KeptFrom = max(0, d.compactions[i].KeptFrom-c.messages)
	}
	for i := 0; i < len(d.messages) && d.messages[i].Role != estimator.Assistant; i++ {
		if d.messages[i].Role == estimator.Tool {
			d.messages[i].Role = estimator.System
		}
	}
}

// keepOwnCalls keeps the calls and compactions that the session counts, and sets their times.
func (sz *sizer) keepOwnCalls() {
	s := sz.out
	s.Calls = s.Calls[sz.sharedCalls:]
	var start time.Time
	var at time.Duration
	for i, c := range sz.calls[sz.sharedCalls:] {
		if !c.at.IsZero() {
			if !s.Has.Times {
				start, s.Has.Times = c.at, true
			}
			at = max(at, c.at.Sub(start).Truncate(time.Millisecond))
		}
		s.Calls[i].At = at
		s.Calls[i].Needs = needs.Renumber(c.Needs, sz.moved)
		s.Calls[i].Edits = needs.Renumber(c.Edits, sz.moved)
	}
	s.Start = sz.date(start)
	for i, c := range sz.calls[sz.sharedCalls:] {
		sz.dateService(&s.Calls[i].Usage, c.Model, s.Calls[i].At)
		sz.addSides(i, c.side, start)
		if c.searches > 0 {
			s.Side = append(s.Side, session.SideCall{Call: i + 1, Kind: session.Search, At: s.Calls[i].At, Model: c.Model, Searches: c.searches})
		}
	}
	for _, c := range sz.compactions[sz.sharedCompactions:] {
		c.Call -= sz.sharedCalls
		c.SummaryTokens = round(float64(c.summaryBytes) / sz.rate)
		if output := c.Summarizer.Output; output > 0 && output < c.SummaryTokens {
			c.SummaryTokens = output
		}
		if c.KeptFrom >= len(sz.moved) {
			c.KeptFrom = len(s.Messages)
		} else if c.KeptFrom > 0 {
			c.KeptFrom = int(sz.moved[c.KeptFrom])
		}
		before := &s.Calls[max(c.Call-1, 0)]
		if c.Model == before.Model {
			c.Model = ""
		}
		sz.dateService(&c.Summarizer, cmp.Or(c.Model, before.Model), before.At)
		s.Compactions = append(s.Compactions, c.Compaction)
	}
}

// date is the time of the first call, or else the day that the log gives. A clock that counts from 0 gives no date.
func (sz *sizer) date(firstCall time.Time) time.Time {
	const firstYear = 2000
	if date := cmp.Or(firstCall, sz.Started); date.Year() >= firstYear {
		return date.UTC()
	}
	return time.Time{}
}

// dateService notes what the date of a request did to its price, since a trace holds no dates.
func (sz *sizer) dateService(u *session.Usage, model string, at time.Duration) {
	if start := sz.out.Start; u.Prompt > 0 && !start.IsZero() {
		u.Service = sz.models.get(model).Prices.ServiceAt(u.Service, start.Add(at))
	}
}
