// Package otel reads OpenTelemetry's GenAI spans, as Jaeger, Tempo and OTLP JSON export them. Content in span events is not read.
//
// Its traps:
//   - Two layers of instrumentation report a call twice, and an outer span may sum up the calls below it.
//   - Spans are not in the order of their calls, and one trace may lie in several files.
//   - The conventions have renamed nearly every attribute, and instrumentations differ on whether input includes the cache.
package otel

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chain"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Format reads OpenTelemetry GenAI spans, from Jaeger, Tempo or OTLP.
var Format = &build.Format{
	Name:        "otel",
	Description: "OpenTelemetry GenAI spans, from Jaeger, Tempo or OTLP",
	Detect:      detect,
	Owns:        detect,
	Read:        read,
	Join:        join,
}

// export is a Jaeger export or trace, or OTLP as a collector or Tempo writes it.
type export struct {
	Data          []export     `json:"data"`
	Trace         *export      `json:"trace"`
	Batches       []export     `json:"batches"`
	ResourceSpans []export     `json:"resourceSpans"`
	ScopeSpans    []export     `json:"scopeSpans"`
	LibrarySpans  []export     `json:"instrumentationLibrarySpans"`
	Spans         []loggedSpan `json:"spans"`
}

// loggedSpan has the fields of both. Jaeger spells the ids traceID and spanID.
type loggedSpan struct {
	TraceID       string `json:"traceId"`
	JaegerTraceID string `json:"traceID"`
	SpanID        string `json:"spanId"`
	JaegerSpanID  string `json:"spanID"`
	ParentID      string `json:"parentSpanId"`
	References    []struct {
		SpanID string `json:"spanID"`
	} `json:"references"`
	StartNanos  any         `json:"startTimeUnixNano"`
	StartMicros any         `json:"startTime"`
	Attributes  []attribute `json:"attributes"`
	Tags        []attribute `json:"tags"`
}

type attribute struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
}

func detect(s input.Shape) bool {
	isJaeger := func(s input.Shape) bool { return s.Has("traceID", "spans") }
	isOTLP := func(s input.Shape) bool {
		batch := s.At("batches")
		return s.Has("resourceSpans") || batch.Has("scopeSpans") || batch.Has("instrumentationLibrarySpans")
	}
	return isJaeger(s) || isJaeger(s.At("data")) || isOTLP(s) || isOTLP(s.At("trace"))
}

// span is what is kept of a span. Only that of a model call has a request.
type span struct {
	trace, id, parent string
	*chain.Request
	// wrapped lists the model spans nearest below it.
	wrapped []*span
	depth   int
}

func read(src *build.Source) error {
	measurer := chain.NewMeasurer(src)
	var spans []*span
	var visit func(*export)
	visit = func(x *export) {
		for _, list := range [][]export{x.Data, x.Batches, x.ResourceSpans, x.ScopeSpans, x.LibrarySpans} {
			for i := range list {
				visit(&list[i])
			}
		}
		if x.Trace != nil {
			visit(x.Trace)
		}
		for i := range x.Spans {
			spans = append(spans, x.Spans[i].measure(measurer))
		}
	}
	for export := range input.LineRecords[export](src.File) {
		visit(export)
	}
	if slices.ContainsFunc(spans, func(s *span) bool { return s.Request != nil }) {
		for _, s := range spans {
			src.Hold(s)
		}
	}
	return nil
}

func (s *loggedSpan) measure(measurer *chain.Measurer) *span {
	kept := &span{trace: cmp.Or(s.TraceID, s.JaegerTraceID), id: cmp.Or(s.SpanID, s.JaegerSpanID), parent: s.ParentID}
	if len(s.References) > 0 {
		kept.parent = s.References[0].SpanID
	}
	attributes := content.Object{}
	for _, a := range slices.Concat(s.Attributes, s.Tags) {
		attributes[a.Key] = otlpValue(a.Value)
	}
	var at time.Time
	if start := max(input.AnyNumber(s.StartNanos), input.AnyNumber(s.StartMicros)); start > 0 {
		at = input.UnixTime(start)
	}
	kept.Request = genAIRequest(measurer, attributes, at)
	return kept
}

// otlpValue unwraps a value such as {"intValue":"12"}. Jaeger's are not wrapped.
func otlpValue(value any) any {
	wrapper := content.AsObject(value)
	if list, ok := wrapper["arrayValue"]; ok {
		items, _ := content.AsObject(list)["values"].([]any)
		for i := range items {
			items[i] = otlpValue(items[i])
		}
		return items
	}
	if list, ok := wrapper["kvlistValue"]; ok {
		items, _ := content.AsObject(list)["values"].([]any)
		fields := map[string]any{}
		for _, item := range items {
			fields[content.AsObject(item).Str("key")] = otlpValue(content.AsObject(item)["value"])
		}
		return fields
	}
	for _, key := range []string{"stringValue", "intValue", "doubleValue", "boolValue"} {
		if inner, ok := wrapper[key]; ok {
			return inner
		}
	}
	return value
}

// join counts each call once, whichever files and layers report it, and makes the sessions.
func join(sources []*build.Source) {
	var withText []*chain.Request
	var textless []*span
	for _, s := range innermost(build.HeldBy[*span](sources)) {
		if len(s.Messages) > 0 {
			withText = append(withText, s.Request)
		} else if s.Usage.Prompt > 0 {
			textless = append(textless, s)
		}
	}
	chain.Sessions(withText)

	// Most instrumentation records no content unless it is asked to.
	slices.SortStableFunc(textless, func(a, b *span) int { return a.At.Compare(b.At) })
	name := func(s *span) string { return cmp.Or(s.Conversation, s.trace) }
	for _, spans := range build.GroupBy(textless, name) {
		b := spans[0].Src.NewBuilder(name(spans[0]))
		b.CacheUnknown = !slices.ContainsFunc(spans, func(s *span) bool { return s.KnowsCache })
		var calls []build.UsageCall
		seen := map[build.Identity]bool{}
		for _, s := range spans {
			if !seen[s.Identity()] {
				calls = append(calls, build.UsageCall{Call: s.Call})
			}
			seen[s.Identity()] = s.ID != ""
		}
		b.FinishFromUsage(calls)
	}
}

// innermost returns the model spans that do not repeat or sum up the ones below them.
func innermost(spans []*span) []*span {
	const deepest = 200 // which also ends a ring of parents
	type key struct{ trace, id string }
	byID := map[key]*span{}
	var calls []*span
	for _, s := range spans {
		if k := (key{s.trace, s.id}); byID[k] == nil || s.id == "" {
			byID[k] = s
			if s.Request != nil {
				calls = append(calls, s)
			}
		} else if first := byID[k].Request; s.Request != nil && (first == nil || first.Identity() != s.Identity()) {
			s.Src.Refuse(errors.New("it resembles otel, but two different spans have one id"))
		}
	}
	for _, s := range calls {
		var outer *span
		for p := s; p.parent != "" && s.depth < deepest; s.depth++ {
			p = byID[key{p.trace, p.parent}]
			if p == nil {
				break
			}
			if outer == nil && p.Request != nil {
				outer = p
			}
		}
		if outer != nil && s.depth < deepest {
			outer.wrapped = append(outer.wrapped, s)
		}
	}
	outermostFirst := slices.Clone(calls)
	slices.SortStableFunc(outermostFirst, func(a, b *span) int { return cmp.Compare(a.depth, b.depth) })
	for _, s := range outermostFirst {
		if s.passDown() {
			s.Request = nil
		}
	}
	return slices.DeleteFunc(calls, func(s *span) bool { return s.Request == nil })
}

// passDown reports whether the spans below account for this one. If one of them
// is the same call, it gets what only this one knows.
func (s *span) passDown() bool {
	output := 0
	for _, inner := range s.wrapped {
		output += inner.Usage.Output
	}
	i := slices.IndexFunc(s.wrapped, func(inner *span) bool {
		if s.Usage.Prompt == 0 || inner.Usage.Prompt == 0 {
			return len(s.wrapped) == 1
		}
		return inner.Usage.Output == s.Usage.Output && (len(s.wrapped) == 1 || inner.Usage.Prompt == s.Usage.Prompt)
	})
	if i < 0 {
		return len(s.wrapped) > 0 && (s.Usage.Prompt == 0 || output == s.Usage.Output)
	}
	inner := s.wrapped[i]
	text, billed := inner.Request, inner.Request
	if len(inner.Messages) == 0 {
		text = s.Request
	}
	if inner.Usage.Prompt == 0 || s.KnowsCache && !inner.KnowsCache {
		billed = s.Request
	}
	merged := *text
	merged.Call, merged.KnowsCache = billed.Call, billed.KnowsCache
	merged.ID, merged.Conversation = cmp.Or(inner.ID, s.ID), cmp.Or(inner.Conversation, s.Conversation)
	inner.Request = &merged
	return true
}
