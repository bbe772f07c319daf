package tune

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// space is the settings to search on one route.
type space struct {
	// base is the spec that every setting on the grid starts from, and axes span that grid.
	base spec.Spec
	axes []Axis
	// sparse is set for a grid that is searched along the bounds of its answers, and not replayed whole.
	sparse bool
	// takesLimit is set when the key at may be tried beside the ratio.
	takesLimit bool
	// upkeep has the ways to keep the cache, each of which is tried first, on the untuned policy.
	// extras are tried last, on the answers that the grid gave.
	upkeep, extras []settings
}

// settings are values by key, as in a spec.
type settings = map[string]string

// checkedOptions are Options that were parsed and found valid.
type checkedOptions struct {
	// untuned is the policy without its ranges, which are in axes.
	untuned    spec.Spec
	policy     *policies.Policy
	axes       []Axis
	agent      *agents.Agent
	references []replay.Contender
	require    []requirement
	// calls is the size of the whole input.
	calls int
}

func checkOptions(options Options) (*checkedOptions, error) {
	o := &checkedOptions{}
	var err error
	if options.For != "" {
		if options.Policy != "" {
			return nil, errors.New("a search for an agent takes no policy: state the present setting as the one to beat")
		}
		if o.agent, err = findAgent(options.For); err != nil {
			return nil, err
		}
		options.Policy = o.agent.Preset
		if present, err := replay.Contenders(options.Against...); err == nil && len(present) > 0 && spec.Name(present[0].Spec) == o.agent.Preset {
			options.Policy = present[0].Spec // a block is pasted on top of what the user has
		}
	}
	if err := o.readPolicy(cmp.Or(options.Policy, "guard-compaction")); err != nil {
		return nil, err
	}
	if o.references, err = o.readReferences(options.Against); err != nil {
		return nil, err
	}
	o.require, err = requirements(options.Require)
	return o, err
}

// readReferences puts the one that decides the recommendation first. That is never clairvoyant, which no real setting can be expected to beat.
func (o *checkedOptions) readReferences(specs []string) ([]replay.Contender, error) {
	first := slices.IndexFunc(specs, func(text string) bool { return !isClairvoyant(text) })
	if first < 0 {
		return replay.Contenders(append([]string{o.untuned.String()}, specs...)...)
	}
	return replay.Contenders(append([]string{specs[first]}, specs...)...)
}

func isClairvoyant(text string) bool { return strings.EqualFold(spec.Name(text), replay.Clairvoyant) }

// readPolicy splits a spec into the settings that it fixes, and the ranges and lists to search.
func (o *checkedOptions) readPolicy(text string) error {
	written, err := spec.Split(text)
	if err != nil {
		return err
	}
	contenders, err := replay.Contenders(text)
	if err != nil {
		return err
	}
	if contenders[0].Policy == nil {
		return fmt.Errorf("%s is not a policy, so it cannot be tuned: it can only be one to beat (--against)", written.Name)
	}
	o.untuned = written
	for _, setting := range written.Settings {
		if contenders[0].Swept[setting.Key] == "" {
			continue
		}
		axis, err := newAxis(setting.Key, setting.Value)
		if err != nil {
			return err
		}
		o.axes = append(o.axes, axis)
		o.untuned = o.untuned.Without(setting.Key)
	}
	o.policy, err = policies.Parse(o.untuned.String())
	return err
}

// newAxis reads a range or a list. It sorts numbers, since neighbours on the grid must be neighbours in value. Words keep their order.
func newAxis(key, list string) (Axis, error) {
	values, err := units.Sweep(list)
	if err != nil {
		return Axis{}, fmt.Errorf("the values to search for %s: %w", key, err)
	}
	slices.SortStableFunc(values, func(a, b string) int {
		x, _ := units.ParseQuantity(a)
		y, _ := units.ParseQuantity(b)
		return cmp.Compare(x, y)
	})
	return Axis{key, slices.Compact(values)}, nil
}

// largestWholeGrid is the most calls, over all settings of a policy's own keys, that are all replayed: a few seconds' work.
const largestWholeGrid = 250_000

// newSpace is what to search at a window. A setting that the spec states stays as it is.
func (o *checkedOptions) newSpace(window int) (*space, error) {
	if len(o.axes) > 0 {
		return &space{base: o.untuned, axes: o.axes}, nil
	}
	s := &space{base: o.untuned}
	if !o.policy.Cache.AutoLifetime { // otherwise it looks after the cache itself
		s.upkeep = combinations(lifetimes, warming)
		s.extras = slices.DeleteFunc(combinations(idling), func(values settings) bool {
			size, _ := strconv.Atoi(values["idle"])
			return size >= window // no prompt gets there
		})
	}
	ranges := declaredRanges(o.policy)
	declared := len(ranges) > 0
	if !declared {
		ranges = mainRanges(o.policy, window)
	}
	for _, r := range ranges {
		if o.untuned.Has(r.Key) {
			continue
		}
		axis, err := newAxis(r.Key, r.Value)
		if err != nil {
			return nil, err
		}
		s.axes = append(s.axes, axis)
		s.takesLimit = s.takesLimit || r.Key == "ratio" && !o.untuned.Has("at")
		if r.Key == "ratio" && o.policy.Trigger.Buffer != (policies.Amount{}) && !o.untuned.Has("buffer") {
			s.base = s.base.With("buffer", "0") // the ratio takes its place
		}
	}
	if len(s.axes) == 0 {
		return nil, fmt.Errorf("policy %s has nothing left to tune: give a setting a range, as in bias=0.9..1.2/0.05", o.untuned)
	}
	s.sparse = (declared || s.takesRatio()) && len(o.require) == 0 && cells(s.axes)*o.calls > largestWholeGrid
	if s.sparse && s.upkeep != nil {
		s.upkeep = likelyUpkeep
	}
	return s, nil
}

func (s *space) takesRatio() bool { return s.axes[0].Key == "ratio" }

// declaredRanges are those that a policy's own keys offer.
func declaredRanges(p *policies.Policy) []spec.Setting {
	var ranges []spec.Setting
	for _, setting := range p.Settings() {
		if setting.Search != "" {
			ranges = append(ranges, spec.Setting{Key: setting.Key, Value: setting.Search})
		}
	}
	return ranges
}

// mainRanges are those to search for a policy that declares none. None of them touches the summary.
func mainRanges(p *policies.Policy, window int) []spec.Setting {
	switch {
	case p.Trigger != policies.Trigger{}:
		return []spec.Setting{{Key: "ratio", Value: "0.1..0.95/0.05"}, {Key: "keep", Value: strings.Join(tails(window, policyTails...).Values, "|")}}
	case p.Clip.When != policies.Off:
		return []spec.Setting{{Key: "clip_keep_results", Value: "2|5|10|20|40|80"}, {Key: "clip_step", Value: "1|5|10|20|40|80"}}
	case p.Recovery.Compact:
		return []spec.Setting{{Key: "retry_keep", Value: "2|4|8|16|32|64|128"}}
	case p.Guard:
		return []spec.Setting{{Key: "bias", Value: "0.85..1.2/0.05"}}
	}
	return nil
}

// usualWindow bounds the tails that are tried: beyond it, what is worth keeping does not grow with the window.
const usualWindow = 200_000

// policyTails are the tails that are tried on a policy, in thousandths of the window.
var policyTails = []int{25, 50, 75, 100, 150, 200, 300, 400}

// tails is the axis of what a compaction keeps, in round hundreds of tokens.
func tails(window int, shares ...int) Axis {
	axis := Axis{Key: "keep"}
	for _, thousandths := range shares {
		hundreds := max(1, min(window, usualWindow)*thousandths/100_000)
		axis.Values = append(axis.Values, strconv.Itoa(100*hundreds))
	}
	axis.Values = slices.Compact(axis.Values)
	return axis
}

// The cache upkeep that is tried on any policy.
var (
	lifetimes = Axis{"cache_ttl", []string{"5m", "1h", "auto"}}
	warming   = Axis{"keep_warm", []string{"15m", "1h"}}
	idling    = Axis{"idle", []string{"100000", "150000"}}
)

// likelyUpkeep is the part of that which a sparse search tries. Renewals pay beside the short lifetime, and hardly beside the long one.
var likelyUpkeep = []settings{
	{"cache_ttl": "5m"}, {"cache_ttl": "1h"}, {"cache_ttl": "auto"}, {"keep_warm": "15m"},
	{"cache_ttl": "5m", "keep_warm": "15m"}, {"cache_ttl": "5m", "keep_warm": "1h"},
}

// combinations lists every way to set one or more of some keys.
func combinations(axes ...Axis) []settings {
	all := []settings{{}}
	for _, axis := range axes {
		for _, others := range all {
			for _, value := range axis.Values {
				all = append(all, merge(others, settings{axis.Key: value}))
			}
		}
	}
	return all[1:]
}

func merge(a, b settings) settings {
	both := settings{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

// spec writes settings onto a base: those of the axes in their order, and then the others.
func (s *space) spec(base spec.Spec, values settings) string {
	for _, axis := range s.axes {
		if value, set := values[axis.Key]; set {
			base = base.With(axis.Key, value)
		}
	}
	return with(base, values).String()
}

// with sets some values in a spec. New keys go last, in the order of their names.
func with(base spec.Spec, values settings) spec.Spec {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		base = base.With(key, values[key])
	}
	return base
}

// requirement is a bound on a metric.
type requirement struct {
	metrics.Metric
	limit float64
}

func requirements(limits map[string]float64) ([]requirement, error) {
	var all []requirement
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		metric, err := metrics.Find(key)
		if err != nil {
			return nil, err
		}
		if metric.IsRate() {
			return nil, fmt.Errorf("%s is a rate: require a count, such as context_misses", key)
		}
		all = append(all, requirement{metric, limits[key]})
	}
	return all, nil
}
