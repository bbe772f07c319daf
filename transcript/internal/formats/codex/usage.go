package codex

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type usage struct {
	Input      input.Count `json:"input_tokens"`
	Cached     input.Count `json:"cached_input_tokens"`
	CacheWrite input.Count `json:"cache_write_input_tokens"`
	Output     input.Count `json:"output_tokens"`
	Reasoning  input.Count `json:"reasoning_output_tokens"`
}

// usageRecord is a token_usage_record. The token_count event that follows most of them repeats its usage.
type usageRecord struct {
	ResponseID  string `json:"response_id"`
	Model       string `json:"model"`
	ServiceTier string `json:"service_tier"`
	Usage       usage  `json:"usage"`
	// reply is the one that had no usage yet when the record came, if any.
	reply *build.Entry
}

// request is a call that starts now.
func (c *log) request() build.Call {
	return build.Call{At: c.ready, Model: c.model, Copied: c.copying}
}

// bill gives a call its usage, at the tier and on the model that the record states.
func (r *usageRecord) bill(call build.Call, service string) build.Call {
	if r.ServiceTier != "" {
		service = catalog.Service(r.ServiceTier)
	}
	u := r.Usage
	call.ID = r.ResponseID
	call.Model = cmp.Or(call.Model, r.Model)
	call.Reasoning = u.Reasoning.Int()
	call.Usage = session.Usage{
		Prompt: u.Input.Int(), CacheRead: u.Cached.Int(), CacheWrite: u.CacheWrite.Int(), Output: u.Output.Int(), Service: service,
	}
	return call
}

func (c *log) addUsageRecord(r usageRecord) {
	if r.Usage.Input == 0 || r.ResponseID != "" && c.responses[r.ResponseID] {
		return
	}
	c.responses[r.ResponseID] = true
	c.settleRecord()
	if c.unpaid && !c.stale {
		r.reply = c.last
	}
	c.record = &r
}

// settleRecord bills a usage record that no event repeated.
func (c *log) settleRecord() {
	r := c.record
	c.record = nil
	switch {
	case r == nil:
	case r.reply != nil && r.reply.Call != nil && r.reply.Call.Usage.Prompt == 0:
		r.reply.SetCall(r.bill(*r.reply.Call, c.service))
		c.unpaid = c.unpaid && r.reply != c.last
	case !c.copying:
		c.Side(session.OtherSide, r.bill(build.Call{At: c.now}, c.service))
	}
}

func (c *log) addUsage(total, last usage) {
	// Events repeat. After a compaction or an overflow comes one with no input.
	repeated := total == c.total && total != usage{}
	c.total = total
	// A page may open with the last usage of its base.
	inherited := c.base.ThreadID != "" && c.last == nil && c.record == nil
	if repeated || inherited {
		c.Src.Ignore()
		return
	}
	if last.Input == 0 {
		return
	}
	record := &usageRecord{Usage: last}
	if c.record != nil && c.record.Usage.Input == last.Input && c.record.Usage.Output == last.Output {
		record = c.record
		record.Usage = last
		c.record = nil
	}
	paid := c.request()
	follows := c.unpaid && (!c.stale || c.usageFollows)
	if follows {
		paid = *c.last.Call
	}
	paid = record.bill(paid, c.service)
	// A copy is restamped, but keeps the running totals.
	paid.ID = fmt.Sprint(total)
	c.flushEarly()
	c.open = false
	if follows {
		c.last.SetCall(paid)
		c.unpaid = false
		c.usageFollows = true
		return
	}
	paid.Usage = c.Checked(paid.Usage)
	c.early = &paid
	if c.usageFollows {
		c.flushEarly()
	}
}

// flushEarly counts usage that no reply followed.
func (c *log) flushEarly() {
	if c.early != nil {
		c.Failed(*c.early)
		c.early = nil
	}
}

func (c *log) addCompaction(p *payload) {
	summary, _ := p.Message.(string)
	done := build.Compaction{Copied: c.copying, SummaryBytes: len(summary)}
	if r := p.LatestRecord; r != nil && p.CompactionResponseID != "" && r.ResponseID == p.CompactionResponseID {
		c.addUsageRecord(*r)
	}
	if r := c.record; r != nil && (r.reply == nil || r.ResponseID == p.CompactionResponseID) {
		done.Summarizer = r.bill(build.Call{}, c.service).Usage
		done.Model = r.Model
		c.record = nil
	}
	c.settleRecord()
	// Where the client wrote the summary itself, the request for it is logged like any call.
	switch e := c.Tip; {
	case c.early != nil:
		done.Summarizer = c.early.Usage
		c.early = nil
	case e != nil && e.Call != nil && (e.Unsent && done.Summarizer.Prompt == 0 || c.lastText != "" && strings.HasSuffix(summary, c.lastText)):
		done.Summarizer = cmp.Or(e.Call.Usage, done.Summarizer)
		e.Call = nil
		e.Unsent = true
	}
	// A user can ask for one only between turns.
	done.Automatic = c.Tip != nil && c.Tip.Role == estimator.Tool && c.inTurn
	c.Compacted(done)
	c.open = false
	c.unpaid = false
	c.ready = c.now
}
