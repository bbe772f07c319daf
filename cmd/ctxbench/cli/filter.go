package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/filter"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// filterFlags name filters of tool results.
type filterFlags struct {
	given   []string
	timeout time.Duration
}

func (v *verb) addFilters() {
	f := &v.replays.filters
	v.Flags().StringArrayVar(&f.given, "filter", nil,
		"also replay each policy with its tool results shortened by trim, trim-numbers or a command, given as `NAME=COMMAND` (repeatable)")
	v.Flags().DurationVar(&f.timeout, "filter-timeout", 30*time.Second, "the longest `TIME` that a filter may take over one result")
	v.complete("filter", func() []string { return slices.Sorted(maps.Keys(filter.Own)) })
}

type namedFilter struct {
	name string
	filter.Filter
	isCommand bool
}

func (f *filterFlags) parse() (filters []namedFilter, err error) {
	if len(f.given) > 0 && f.timeout <= 0 {
		return nil, errors.New("--filter-timeout must be above 0")
	}
	for _, text := range f.given {
		named := namedFilter{name: strings.ToLower(strings.TrimSpace(text))}
		if named.Filter = filter.Own[named.name]; named.Filter == nil {
			command, err := agent.Parse(text)
			if err != nil {
				return nil, fmt.Errorf("--filter takes trim, trim-numbers or a command: %w", err)
			}
			named = namedFilter{command.Name, filter.Command(command.Pipe, f.timeout), true}
		}
		if slices.ContainsFunc(filters, func(other namedFilter) bool { return other.name == named.name }) {
			return nil, fmt.Errorf("--filter: two are called %s", named.name)
		}
		filters = append(filters, named)
	}
	return filters, nil
}

// enterFilters passes some sessions of the input through each filter, and enters each policy again for each.
func (v *verb) enterFilters(options *replay.Options, sessions []*transcript.Session) error {
	filters, err := v.replays.filters.parse()
	if err != nil || len(filters) == 0 {
		return err
	}
	plain := lists.Filter(options.Policies, func(c replay.Contender) bool { return c.Policy != nil })
	if len(plain) == 0 {
		return errors.New("--filter needs a --policy: it does not apply to a reference, an agent or a proxy")
	}
	made := make([]bench.Filter, len(filters))
	for n := range made {
		made[n] = bench.Filter{Name: filters[n].name, Sessions: map[*transcript.Session]*routed.Filtering{}}
		for _, c := range plain {
			options.Policies = append(options.Policies, bench.Filtered(c, &made[n]))
		}
	}
	workers := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(filters, func(named namedFilter) bool { return named.isCommand }) {
		workers = 1 // two runs of a command might share a file
	}
	move := v.progress("filtering")
	var mu sync.Mutex
	return pool.RunOn(v.Context(), workers, len(sessions), func(i int) error {
		s := sessions[i]
		text, err := v.input.Text(v.Context(), s)
		if err != nil {
			return fmt.Errorf("--filter: %w", err)
		}
		for n, named := range filters {
			filtered, err := named.Apply(v.Context(), s, text)
			if err != nil {
				return fmt.Errorf("filter %s, on session %s of %s: %w", named.name, s.ID, filepath.Base(s.File), err)
			}
			mu.Lock()
			made[n].Sessions[s] = filtered
			move(int64(len(made[len(made)-1].Sessions)), int64(len(sessions)))
			mu.Unlock()
		}
		return nil
	})
}
