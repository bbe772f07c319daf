package agent

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
)

var (
	// rangePattern needs the step, which no shell's braces have: {1..5}, {a,b} and ${name} are left to the shell.
	rangePattern = regexp.MustCompile(`\{([\d.][\w.,%]*\.\.[\w.,%]+/[\w.,%]+)\}`)
	// settingPattern finds the name that a range is the value of: --name {…}, name={…} or "name": {…}.
	settingPattern = regexp.MustCompile(`(?:(?:^|\s)--?([A-Za-z][\w-]*)\s+|([A-Za-z][\w-]*)["']?\s*[=:]\s*)["']?$`)
)

// Agents makes a row of an agent for each combination of the ranges in the command, such as {0.6..0.9/0.1}.
// The rows are named as a policy's are: mine:ratio=0.6. A command with no range gives one row.
func (c Command) Agents(timeout time.Duration, options play.Options) ([]bench.Contender, error) {
	type variant struct {
		command string
		row     spec.Spec
		swept   map[string]string
	}
	variants, read := []variant{{row: spec.Spec{Name: c.Name}}}, 0
	for _, at := range rangePattern.FindAllStringSubmatchIndex(c.Line, -1) {
		values, err := units.Sweep(c.Line[at[2]:at[3]])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		if len(variants)*len(values) > bench.MaxSetups {
			return nil, fmt.Errorf("%s has more than %d combinations", c.Name, bench.MaxSetups)
		}
		before := c.Line[read:at[0]]
		key := settingKey(before, variants[0].row)
		var product []variant
		for _, v := range variants {
			for _, value := range values {
				product = append(product, variant{v.command + before + value, v.row.With(key, value), bench.With(v.swept, key, value)})
			}
		}
		variants, read = product, at[1]
	}

	contenders := make([]bench.Contender, len(variants))
	for i, v := range variants {
		contenders[i] = bench.RealAgent(v.row.String(), &Agent{
			Command: Command{v.row.String(), v.command + c.Line[read:]}, Timeout: timeout, Options: options,
			notes: map[play.Note]int{}, causes: map[finding.Code]seenCause{},
		})
		contenders[i].Swept = v.swept
	}
	return contenders, nil
}

// settingKey names a range by the text before it, as a key that the row does not have yet.
func settingKey(before string, row spec.Spec) string {
	name := "value"
	if found := settingPattern.FindStringSubmatch(before); found != nil {
		name = strings.ReplaceAll(strings.ToLower(found[1]+found[2]), "-", "_")
	}
	if name == "window" || name == "reserve" || name == "label" { // reports take these for the route's, or for a row's name
		name = "agent_" + name
	}
	key := name
	for n := 2; row.Has(key); n++ {
		key = name + strconv.Itoa(n)
	}
	return key
}
