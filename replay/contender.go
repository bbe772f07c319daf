package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
)

// Kind says what sort of contender a row of a result is.
type Kind string

// The kinds. A policy has the zero Kind.
const (
	// Reference is a row to hold policies against, which nobody could ship.
	Reference Kind = "reference"
	// Agent is a real agent.
	Agent Kind = "agent"
)

// Contender is a policy to replay, or something else that plays sessions. One of Policy, ForSession and Player is set.
type Contender struct {
	Policy *policies.Policy
	// ForSession makes a policy that may know all of the session that it will play.
	ForSession func(*routed.Session) (*policies.Policy, error)
	Player     Player
	// Kind defaults to Reference with ForSession, and to Agent with Player.
	Kind Kind
	// Spec is how results call it. It defaults to Policy.String().
	Spec string
	// Route, if set, names the only route that it runs on.
	Route string
	// Swept is set by Contenders to the values that it drew from ranges and lists.
	Swept map[string]string
}

// DefaultPolicies are the specs that a run compares when it is given none.
func DefaultPolicies() []string {
	return []string{"none", "reactive-only", "ratio-preflight", "hard-guard", "guard-compaction"}
}

// references gives each reference row what it plays with, from its Spec.
var references = map[string]func(*Contender) error{
	AsRecorded:  parseAsRecorded,
	Clairvoyant: parseClairvoyant,
}

// References names the rows that a replay can hold policies against.
func References() []string { return slices.Sorted(maps.Keys(references)) }

// maxSetups bounds the policies times the routes of one run.
const maxSetups = 20_000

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
		if parse := references[strings.ToLower(spec.Name(c.Spec))]; parse != nil {
			c.Kind = Reference
			if err := parse(c); err != nil {
				return err
			}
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
		case len(contenders)*len(values) > maxSetups:
			return nil, fmt.Errorf("policy %q has more than %d combinations", text, maxSetups)
		}
		var product []Contender
		for _, c := range contenders {
			chosen := s
			for key, value := range c.Swept {
				chosen = chosen.With(key, value)
			}
			for _, value := range values {
				product = append(product, Contender{Spec: chosen.With(setting.Key, value).String(), Swept: with(c.Swept, setting.Key, value)})
			}
		}
		contenders = product
	}
	return contenders, nil
}

// with returns a copy of swept in which a key has a value.
func with(swept map[string]string, key, value string) map[string]string {
	more := map[string]string{}
	maps.Copy(more, swept)
	more[key] = value
	return more
}

// CountsTokens reports whether any contender needs sessions that were read with transcript.Options.CountTokens.
func CountsTokens(contenders []Contender) bool {
	return slices.ContainsFunc(contenders, func(c Contender) bool {
		return c.Policy != nil && c.Policy.Estimator.Method == estimator.Tiktoken
	})
}

// completeContenders fills in the defaults of a run's contenders.
func completeContenders(given []Contender) ([]Contender, error) {
	if len(given) == 0 {
		return Contenders(DefaultPolicies()...)
	}
	contenders := slices.Clone(given)
	for i := range contenders {
		switch c := &contenders[i]; {
		case c.Player == nil && c.ForSession == nil && c.Policy == nil:
			return nil, fmt.Errorf("contender %d has no policy", i)
		case c.Player == nil && c.ForSession == nil:
			if c.Spec == "" { // writing a policy out is slow enough to show in a sweep
				c.Spec = cmp.Or(c.Policy.String(), "custom")
			}
		case c.Spec == "":
			return nil, fmt.Errorf("contender %d needs a Spec to name it", i)
		case c.Player != nil:
			c.Kind = cmp.Or(c.Kind, Agent)
		default:
			c.Kind = cmp.Or(c.Kind, Reference)
		}
	}
	return contenders, nil
}

func (c *Contender) setup(route *routeVariant) Setup {
	setup := Setup{Policy: c.Spec, Name: c.Spec, Route: route.name, Kind: c.Kind, Swept: c.Swept}
	if c.Policy != nil {
		setup.Name = cmp.Or(c.Policy.Label, c.Policy.Name, "custom")
	}
	// Where both sweep reserve, Swept has the route's: the spec already tells the policies apart.
	for key, value := range route.swept {
		setup.Swept = with(setup.Swept, key, value)
	}
	return setup
}
