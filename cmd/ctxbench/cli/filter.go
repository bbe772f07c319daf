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

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/filter"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// filterFlags name filters of tool results. As with agents, no config file can.
type filterFlags struct {
	given   []string
	timeout time.Duration
}

func (f *filterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.given, "filter", nil,
		"replay each policy again with its tool results filtered: trim, trim-numbers or `NAME=COMMAND`; needs logs with text; repeats")
	cmd.Flags().DurationVar(&f.timeout, "filter-timeout", 30*time.Second, "longest `TIME` that a filter may take over one result")
	complete(cmd, "filter", func() []string { return slices.Sorted(maps.Keys(filter.Own)) })
}

type namedFilter struct {
	name string
	filter.Filter
	isCommand bool
}

func (f *filterFlags) parse() (filters []namedFilter, err error) {
	if f.timeout <= 0 {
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

// addTo passes some sessions of an input through each filter, and enters each policy again for each.
func (f *filterFlags) addTo(cmd *cobra.Command, options *replay.Options, input *transcript.Input, sessions []*transcript.Session) error {
	filters, err := f.parse()
	if err != nil || len(filters) == 0 {
		return err
	}
	plain := slices.DeleteFunc(slices.Clone(options.Policies), func(c replay.Contender) bool { return c.Policy == nil })
	if len(plain) == 0 {
		return errors.New("--filter needs a --policy: it does not apply to a reference, an agent or a proxy")
	}
	if sessions[0].File == "" {
		return errors.New("--filter needs the PATH of logs: the built-in sessions have no text")
	}
	if err := input.CheckText(); err != nil {
		return fmt.Errorf("--filter: %w", err)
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
	bar := newProgress(cmd, "filtering")
	defer bar.finish()
	var mu sync.Mutex
	return pool.RunOn(cmd.Context(), workers, len(sessions), func(i int) error {
		s := sessions[i]
		text, err := input.Text(cmd.Context(), s)
		if err != nil {
			return fmt.Errorf("--filter: %w", err)
		}
		for n, named := range filters {
			filtered, err := named.Apply(cmd.Context(), s, text)
			if err != nil {
				return fmt.Errorf("filter %s, on session %s of %s: %w", named.name, s.ID, filepath.Base(s.File), err)
			}
			mu.Lock()
			made[n].Sessions[s] = filtered
			bar.set(int64(len(made[len(made)-1].Sessions)), int64(len(sessions)))
			mu.Unlock()
		}
		return nil
	})
}

// filterWords are the flags that gave a filter its name.
func filterWords(cmd *cobra.Command, name string) (words []string) {
	given, _ := cmd.Flags().GetStringArray("filter")
	for _, text := range given {
		if own, _, _ := strings.Cut(text, "="); strings.EqualFold(strings.TrimSpace(own), name) {
			words = append(words, "--filter", shell.Word(text))
		}
	}
	return words
}
