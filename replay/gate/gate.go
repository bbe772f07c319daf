// Package gate holds a run against a baseline that is committed beside the code, and says whether it got worse.
//
// No session may serve fewer calls. A count of faults may not leave zero. If it was not zero, it is judged on its total, beyond
// the noise band of package judge, and so are cost and lost context. Every other metric is shown, and gated only where
// Rules give it a tolerance or a limit. Each failure comes with findings that say why.
package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/replay"
)

// ErrIncomparable is returned when a run lacks a session, policy or route of its baseline, or has a session that changed.
var ErrIncomparable = errors.New("the run cannot be compared with the baseline")

// Comparison is a run held against a baseline. Passed is the answer. Changes has each metric that moved,
// those that fail first, and Causes what else differs from the baseline, such as a policy's settings.
type Comparison = regression.Report

// Change is one metric of one policy on one route that is not as it was, or not within its limit.
type Change = regression.Change

// Check holds a result against the baseline in a file, which it never touches. Sessions and policies that only the
// result has are named and left out. What only the baseline has could hide a regression, so that is ErrIncomparable.
func Check(path string, result *replay.Result, rules Rules) (*Comparison, error) {
	old, err := load(path)
	if err != nil {
		return nil, err
	}
	c, err := compare(old, result, rules)
	if err != nil {
		return nil, err
	}
	if len(c.obstacles) > 0 {
		return nil, fmt.Errorf("%w: %s", ErrIncomparable, strings.Join(c.obstacles, "; "))
	}
	c.Accepted = nil
	if old.predatesContents && !old.upgraded {
		c.Causes = append(c.Causes, predatesContents)
	}
	return c.Comparison, nil
}

// Update writes the baseline from a result, and returns how that differs from the baseline that it replaced.
// Regressions are accepted, so the comparison fails only on a limit.
func Update(path string, result *replay.Result, rules Rules) (*Comparison, error) {
	old, err := load(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errDamaged):
		old = &baseline{}
	case err != nil:
		return nil, err
	}
	c, err := compare(old, result, rules)
	if err != nil {
		return nil, err
	}
	c.Updated = true
	c.Causes = append(c.Causes, lists.Map(c.obstacles, func(clause string) string { return "Not compared: " + clause + "." })...)
	c.Passed = c.Count(regression.OverLimit) == 0
	return c.Comparison, c.now.save(path)
}

// SessionIDs lists the sessions that the baseline in a file was made from.
func SessionIDs(path string) ([]string, error) {
	b, err := load(path)
	if err != nil {
		return nil, err
	}
	return lists.Map(b.sessions, session.String), nil
}
