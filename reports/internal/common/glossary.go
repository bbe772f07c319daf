package common

import (
	"cmp"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
)

// background is for a reader who has never used ctxbench.
var background = []string{
	"An LLM agent sends its whole history with every call, until that no longer fits the model's window. Its policy decides what happens " +
		"then: when to compact, which replaces old messages with a summary, and what to keep. Compacting sooner usually costs less, and loses more.",
	"For this report, recorded sessions were replayed under each policy or setting against a simulated provider, to see what each would have " +
		"cost and broken. A route is a model with its limits and prices. The route called recorded gives each call the model that it really had. " +
		"The reserve is the part of the window that is kept free for the reply.",
}

// Glossary explains the question, what each policy does, the keys that their specs set, and what each field counts.
func Glossary[R Row](setups []replay.Setup, fields []Field[R]) doc.Document {
	var names, keys [][2]string
	for _, s := range setups {
		typed, _ := spec.Split(s.Policy)
		names = append(names, [2]string{cmp.Or(s.Name, spec.Name(s.Policy)), about(&s)})
		if policy, err := policies.Parse(s.Policy); err == nil && s.Kind == "" { // a policy of the author's own cannot be explained here
			for _, setting := range lists.Filter(policy.Settings(), func(s policies.Setting) bool { return typed.Has(s.Key) }) {
				keys = append(keys, [2]string{setting.Key, setting.Help})
			}
		}
	}
	meanings := func(title string, entries [][2]string) doc.Block {
		t := doc.Table(title, "~name", "~what it means")
		for _, entry := range lists.Distinct(entries) {
			t.Add(entry[0], strings.TrimSuffix(entry[1], ".")+".")
		}
		return t.Limit(MaxRows, "`ctxbench list`")
	}
	return doc.Document{
		{Heading: "The question", Notes: background},
		meanings("The policies and their settings", append(names, keys...)),
		{Heading: "What the metrics mean"},
		meanings("", lists.Map(fields, func(f Field[R]) [2]string { return [2]string{f.Title, f.Help} })),
		doc.Prose("A fault is something that goes wrong for the agent's user, such as an overflow, a false stop or a truncated reply.",
			"A 95% interval is where the figure would probably lie on as many other sessions of the same kind. "+
				"If that of a change includes 0, the change may be chance."),
	}
}

// about says in a line what a policy, a reference or an agent does.
func about(s *replay.Setup) string {
	switch preset, _ := policies.Lookup(spec.Name(s.Policy)); {
	case s.Kind == replay.Agent:
		return "A real agent, run on the same sessions. What a provider cannot see of it is unknown"
	case s.Kind == replay.Proxy:
		return "A real proxy, through which the recorded requests were sent"
	case spec.Name(s.Policy) == replay.AsRecorded:
		return "What really happened: the recorded requests, with any that read something again"
	case spec.Name(s.Policy) == replay.Clairvoyant:
		return "Not a real policy: it knows which messages will be needed and when the pauses come, and shows how much room is left to improve"
	case preset.Source != "":
		return "Modelled on " + preset.Source + ". " + preset.About
	default:
		return cmp.Or(preset.About, "A policy that the author of this report supplied")
	}
}
