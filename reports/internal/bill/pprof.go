package bill

import (
	"bytes"
	"math"

	pprof "github.com/google/pprof/profile"

	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/internal/words"
)

// pprofFile is the bill as a profile whose stacks go from the agent to the content, the tool, and the file or command.
// A profile of an earlier release has no stacks, and gets no file.
func (b bill) pprofFile() ([]store.File, error) {
	if len(b.Stacks) == 0 {
		return nil, nil
	}
	out := &pprof.Profile{
		SampleType:        []*pprof.ValueType{{Type: "cost", Unit: "microUSD"}, {Type: "tokens", Unit: "count"}},
		DefaultSampleType: "cost",
		// With a mapping that has its functions, pprof looks for no program to take them from.
		Mapping: []*pprof.Mapping{{ID: 1, File: "ctxbench", HasFunctions: true}},
	}
	if !b.priced() {
		out.DefaultSampleType = "tokens"
	}
	frames := map[string]*pprof.Location{}
	for _, stack := range b.Stacks {
		sample := &pprof.Sample{Value: []int64{int64(math.Round(stack.CostUSD * 1e6)), int64(stack.BilledTokens)}}
		for _, name := range []string{stack.Subject, stack.Tool, stack.Content, stack.Agent} { // the leaf comes first
			if name == "" {
				continue
			}
			if frames[name] == nil {
				id := uint64(len(frames) + 1)
				function := &pprof.Function{ID: id, Name: words.Line(name)}
				frames[name] = &pprof.Location{ID: id, Mapping: out.Mapping[0], Line: []pprof.Line{{Function: function}}}
				out.Function, out.Location = append(out.Function, function), append(out.Location, frames[name])
			}
			sample.Location = append(sample.Location, frames[name])
		}
		out.Sample = append(out.Sample, sample)
	}
	var data bytes.Buffer
	err := out.Write(&data)
	return []store.File{{Name: "bill.pprof", Data: data.Bytes()}}, err
}
