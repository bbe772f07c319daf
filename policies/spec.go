package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/spec"
)

// Parse reads a spec: a preset's name, or name:key=value,key=value.
// It means the same as in ctxbench's flags and config file.
func Parse(text string) (*Policy, error) {
	s, err := spec.Split(text)
	if err != nil {
		return nil, err
	}
	preset, ok := Lookup(s.Name)
	if !ok {
		return nil, unknownPolicy(s.Name)
	}
	p, err := preset.policy()
	if err != nil {
		return nil, err
	}
	defaults := p.Settings()
	if err := p.apply(s); err != nil {
		return nil, fmt.Errorf("policy %s: %w", s.Name, err)
	}
	if err := p.checkEffects(defaults); err != nil {
		return nil, fmt.Errorf("policy %s: %w", s.Name, err)
	}
	return p, nil
}

// MustParse is Parse for a spec that is known to be good. It panics on a bad one.
func MustParse(text string) *Policy {
	p, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return p
}

// apply sets keys in the order in which the policy declares them, so that their order in a spec means nothing.
func (p *Policy) apply(s spec.Spec) error {
	keys := p.keys()
	var names []string
	for _, key := range keys {
		if slices.Contains(names, key.name) {
			return fmt.Errorf("the key %s is declared twice", key.name)
		}
		names = append(names, key.name)
	}
	for _, setting := range s.Settings {
		if setting.Key == plannerKey {
			return fmt.Errorf("%s stands for Go code, which a spec cannot hold: give it a name with policies.Register", setting.Value)
		}
		if !slices.Contains(names, setting.Key) {
			return fmt.Errorf("unknown key %q: choose from %s", setting.Key, strings.Join(names, ", "))
		}
	}
	for _, key := range keys {
		if !s.Has(key.name) {
			continue
		}
		if err := key.set(s.Value(key.name)); err != nil {
			return fmt.Errorf("%s: %w", key.name, err)
		}
	}
	return p.Validate()
}

// NoEffectError is a setting that can have no effect in its spec.
type NoEffectError struct {
	Key string
	// Needs names the settings that would give it one.
	Needs string
}

func (e *NoEffectError) Error() string {
	return fmt.Sprintf("%s has no effect here: it needs %s", e.Key, e.Needs)
}

// checkEffects reports a setting that was changed from its default to no purpose. To turn something off is never a fault.
func (p *Policy) checkEffects(defaults []Setting) error {
	off := (&Policy{}).Settings()
	keys := p.keys()
	for i, setting := range p.Settings() {
		if keys[i].lacks != "" && !slices.Contains(defaults, setting) && !slices.Contains(off, setting) {
			return &NoEffectError{setting.Key, keys[i].lacks}
		}
	}
	return nil
}

// plannerKey marks the spec of a policy with code that no preset has.
const plannerKey = "planner"

// String is the shortest spec that Parse turns into p: its preset, and the settings that differ from that.
// A name that no preset has becomes the label of the preset custom.
//
// Code that is not registered cannot be written as a spec. It is named under
// the key planner, which tells the policy from one without it, and which Parse refuses.
func (p *Policy) String() string {
	preset, known := Lookup(p.Name)
	base, err := preset.policy()
	if err != nil {
		base = &Policy{}
	}
	s := spec.Spec{Name: p.Name}
	defaults := base.keys()
	for _, setting := range p.Settings() {
		i := slices.IndexFunc(defaults, func(key Key) bool { return key.name == setting.Key })
		if i >= 0 && defaults[i].get() == setting.Value {
			continue
		}
		s = s.With(setting.Key, setting.Value)
		if i >= 0 {
			_ = defaults[i].set(setting.Value) // one key can reset a later one; a bad value shows in Parse
		}
	}
	switch {
	case p.Planner != nil:
		s = s.With(plannerKey, typeName(p.Planner))
	case typeName(p.Rules) != typeName(base.Rules):
		s = s.With(plannerKey, typeName(p.Rules))
	case !known:
		s.Name = custom
		if label := cmp.Or(p.Label, p.Name); label != "" {
			s = s.With("label", label)
		}
	}
	s.Name = cmp.Or(s.Name, custom)
	return s.String()
}

func typeName(value any) string { return strings.TrimPrefix(fmt.Sprintf("%T", value), "*") }
