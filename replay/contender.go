package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
)

// Contender is a policy to replay. Set its Policy, or get some from [Contenders]. Its Spec is how results
// call it, and defaults to Policy.String(). Its Route, if set, names the only route that it runs on.
type Contender = bench.Contender

// Kind says what sort of contender a row of a result is.
type Kind = bench.Kind

// A policy has the zero Kind. A Reference is a row to hold policies against, which nobody could ship.
// An Agent is a real agent, and a Proxy a real proxy.
const (
	Reference = bench.Reference
	Agent     = bench.Agent
	Proxy     = bench.Proxy
)

// DefaultPolicies are the specs that a run compares when it is given none.
func DefaultPolicies() []string {
	return []string{"none", "reactive-only", "ratio-preflight", "hard-guard", "guard-compaction"}
}

// References names the rows that a replay can hold policies against.
func References() []string { return []string{AsRecorded, Clairvoyant} }

// Contenders parses specs. A value may be a range or a list, as in ratio=0.5..0.9/0.1
// or keep=10k,20k, which gives one contender for each combination. "all" is every preset.
// The names of [References] are specs too.
//
// Where one spec stands for several policies, a setting must have an effect on some, and is left out of the others.
func Contenders(specs ...string) ([]Contender, error) {
	var contenders []Contender
	seen := map[string]bool{}
	for _, text := range specs {
		expanded, err := expand(text)
		if err != nil {
			return nil, err
		}
		if err := parseTogether(expanded); err != nil {
			return nil, err
		}
		for _, c := range expanded {
			if !seen[c.Spec] {
				seen[c.Spec] = true
				contenders = append(contenders, c)
			}
		}
	}
	return contenders, nil
}

// parseTogether gives each contender of one spec its policy.
func parseTogether(contenders []Contender) error {
	useless := map[string]int{}
	for i := range contenders {
		c := &contenders[i]
		if slices.Contains(References(), strings.ToLower(spec.Name(c.Spec))) {
			reference, err := parseReference(c.Spec)
			if err != nil {
				return err
			}
			reference.Swept = c.Swept
			*c = reference
			continue
		}
		for c.Policy == nil {
			var err error
			c.Policy, err = policies.Parse(c.Spec)
			noEffect, ok := errors.AsType[*policies.NoEffectError](err)
			if !ok {
				if err != nil {
					return err
				}
				break
			}
			useless[noEffect.Key]++
			if useless[noEffect.Key] == len(contenders) {
				return err
			}
			s, _ := spec.Split(c.Spec) // Parse has read it
			c.Spec = s.Without(noEffect.Key).String()
		}
	}
	return nil
}

// expand lists the specs that one stands for, without their policies.
func expand(text string) ([]Contender, error) {
	s, err := spec.Split(text)
	if err != nil {
		return nil, err
	}
	if s.Name != "all" {
		return sweep(text, s)
	}
	var all []Contender
	for _, preset := range policies.Presets() {
		s.Name = preset.Name
		some, err := sweep(s.String(), s)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// sweep makes every combination of a spec's ranges and lists, with the last changing fastest.
func sweep(text string, s spec.Spec) ([]Contender, error) {
	contenders := []Contender{{Spec: text}}
	for _, setting := range s.Settings {
		values, err := units.Sweep(setting.Value)
		switch {
		case setting.Key == "label" || err == nil && len(values) == 1 && !strings.Contains(setting.Value, ".."):
			continue
		case err != nil:
			return nil, fmt.Errorf("policy %s: %s: %w", s.Name, setting.Key, err)
		case len(contenders)*len(values) > bench.MaxSetups:
			return nil, fmt.Errorf("policy %q has more than %d combinations", text, bench.MaxSetups)
		}
		var product []Contender
		for _, c := range contenders {
			chosen := s
			for key, value := range c.Swept {
				chosen = chosen.With(key, value)
			}
			for _, value := range values {
				product = append(product, Contender{Spec: chosen.With(setting.Key, value).String(), Swept: bench.With(c.Swept, setting.Key, value)})
			}
		}
		contenders = product
	}
	return contenders, nil
}

// CountsTokens reports whether any contender needs sessions that were read with transcript.Options.CountTokens.
func CountsTokens(contenders []Contender) bool {
	return slices.ContainsFunc(contenders, func(c Contender) bool {
		return c.Policy != nil && c.Policy.Estimator.Method == estimator.Tiktoken
	})
}
