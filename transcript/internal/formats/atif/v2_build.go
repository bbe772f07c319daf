package atif

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// logV2 builds one tree of steps.
type logV2 struct {
	*build.Builder
	doc *document
	// firstEntry finds where a step of the main branch starts, by its number.
	firstEntry map[int]*build.Entry
	// ownCalls is set once a call has been added that is no copy.
	ownCalls bool
}

// finish builds the trajectories of summary requests last, since a compaction may have taken them over by then.
func (d *document) finish() {
	for _, summaries := range []bool{false, true} {
		for _, t := range d.trajectories {
			if t.root != nil && !t.summarizes && (t.Reason == "compaction") == summaries {
				d.build(t)
			}
		}
	}
}

func (d *document) build(t *trajectory) {
	l := &logV2{Builder: d.src.NewBuilder(t.id), doc: d, firstEntry: map[int]*build.Entry{}}
	l.Subagent = t.Reason == "subagent" || t.Reason == "compaction"
	l.Midway = t.SharesSteps || t.Reason == "continuation"
	l.Window = t.Agent.Model.Window.Int()
	l.CacheUnknown = true
	l.Prefix.Text(t.Agent.Instructions)
	t.Agent.Truncated.restore(l.Prefix, 0)
	if len(t.Agent.Tools) > 0 {
		l.Prefix.Data(t.Agent.Tools)
	}
	if len(t.Environments) > 0 {
		l.WorkingDirectory(t.Environments[0].Cwd)
	}
	// The tree is walked depth first, so that the branch that goes on is the last to be added.
	type visit struct {
		*node
		after *build.Entry
	}
	for stack := []visit{{node: t.root}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		l.Tip = v.after
		if v.node != t.root {
			l.add(v.node, t)
		}
		for _, child := range slices.Backward(v.children) {
			stack = append(stack, visit{child, l.Tip})
		}
	}
	l.FinishBilled()
}

func (l *logV2) add(n *node, main *trajectory) {
	before := len(l.Entries)
	n.Model.Name = cmp.Or(n.Model.Name, n.owner.Agent.Model.Name, main.Agent.Model.Name)
	switch {
	case n.Compaction != nil:
		l.addCompaction(n)
	case n.Source == "agent":
		l.addReply(n)
	case n.Source == "user":
		addParts(l.Message(estimator.User), n.Content)
	case n.Source != "system":
		l.Src.Unknown("source/" + n.Source)
	case before == 0:
		addParts(l.Prefix, n.Content)
	case len(n.Content) > 0:
		addParts(l.Message(estimator.System), n.Content)
	}
	l.addResults(n)
	if n.owner == main && before < len(l.Entries) {
		l.firstEntry[n.ID] = l.Entries[before]
	}
}

func (n *node) call() build.Call {
	c := n.Metrics.call()
	c.At = input.ParseTime(n.Start)
	c.Model = n.Model.Name
	c.Copied = n.CopiedFrom != ""
	return c
}

// isSent reports whether the model made the call and got its result. One that another tool made, it did not.
func (a *action) isSent() bool { return a.Parent == "" }

func (a *action) isToolCall() bool {
	return a.isSent() && a.Name != "" && a.Type != "internal" && a.Type != "system"
}

func (l *logV2) addReply(n *node) {
	reply := l.Message(estimator.Assistant)
	c := n.call()
	calls := *cmp.Or(n.Extensions.V1.Calls, new(input.Count(1)))
	c.Summed = calls > 1
	// A copy in mid-session, such as a candidate that was merged back, is only history.
	if calls > 0 && (!c.Copied || !l.ownCalls) {
		reply.SetCall(c)
		l.ownCalls = l.ownCalls || !c.Copied
		l.CacheUnknown = l.CacheUnknown && n.Metrics.CacheRead == nil
	}
	addParts(reply, n.Content)
	for _, a := range n.Actions {
		if !a.isToolCall() {
			continue
		}
		before := reply.Bytes
		reply.ToolCallWithID(a.ID, a.Name, a.Arguments)
		a.Truncated.restore(reply, before)
		if a.Executor == "provider" {
			addParts(reply, a.Output)
		}
	}
	reply.Unsent = n.StopReason == "errored" && reply.Bytes == 0
}

// addResults adds what the actions of a step gave, and bills those that asked a model themselves.
func (l *logV2) addResults(n *node) {
	role := estimator.System
	if n.Source == "agent" {
		role = estimator.Tool
	}
	for _, a := range n.Actions {
		if a.isSent() && a.Output != nil && a.Executor != "provider" && n.Compaction == nil {
			addParts(l.Message(role).Answers(a.ID, a.Errored), a.Output)
		}
		if c := a.Metrics.call(); c.Usage.Prompt > 0 && n.CopiedFrom == "" {
			c.Model = a.Model.Name
			l.Side(session.OtherSide, c)
		}
	}
}

func (l *logV2) addCompaction(n *node) {
	info := n.Compaction
	if info.Boundary == "append" || info.Trigger == "injection" { // nothing leaves the prompt
		l.Message(estimator.System).Text(info.Summary)
		return
	}
	request := n.call()
	if t := l.doc.byID[info.Trajectory]; request.Usage.Prompt == 0 && !request.Copied && t != nil && t.Reason == "compaction" {
		request = l.takeOver(t)
	}
	c := build.Compaction{
		Manual: info.Trigger == "manual", Automatic: info.Trigger == "limit", TriggerTokens: info.Before.Int(),
		Summarizer: request.Usage, Model: request.Model, SummaryBytes: len(info.Summary),
		Duration: input.FromMilliseconds(n.Metrics.DurationMS), Copied: n.CopiedFrom != "",
	}
	if info.LastStep > 0 {
		c.KeptFrom = l.firstEntry[info.LastStep+1]
	}
	if start, end := input.ParseTime(n.Start), input.ParseTime(n.End); c.Duration == 0 && !start.IsZero() && !end.IsZero() {
		c.Duration = end.Sub(start)
	}
	if info.Boundary == "truncate" || info.Trigger == "pruning" && info.Summary == "" {
		c.Kind = session.Pruning
	}
	l.Compacted(c)
}

// takeOver returns the last request of a trajectory that wrote a summary, and bills the others beside it.
func (l *logV2) takeOver(t *trajectory) (last build.Call) {
	if t.summarizes {
		return last
	}
	for n := t.root; n != nil && len(n.children) > 0; {
		n = n.children[len(n.children)-1]
		if c := n.call(); c.Usage.Prompt > 0 && !c.Copied {
			l.Side(session.OtherSide, last)
			last = c
			t.summarizes = true
		}
	}
	return last
}
