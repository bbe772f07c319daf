package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
)

// mostRecoveredOff is how far the saving that profile finds may be from the true one.
const mostRecoveredOff = 0.03

// tryPeriods plays some sessions through pi as it is, and then others with the lines for a trigger. profile gets the logs of
// those two periods. The truth comes from playing the later sessions once more without the lines, which no user could do.
func tryPeriods(b *bench, pi *agents.Agent) error {
	sessions := b.sessions
	if b.synthetic { // those are too short for the trigger
		sessions = nil
		for n := range 7 {
			path, err := b.writeTrace(fixtures.Generate(uint64(11+n), fixtures.Shape{Calls: 60 + 5*n, RunCalls: 15, ResultBytes: 14_000, Parallel: 20}))
			if err != nil {
				return err
			}
			sessions = append(sessions, path)
		}
	}
	earlier, later := sessions[:len(sessions)/3], sessions[len(sessions)/3:]
	before, err := logsOf(b, pi, "before", agents.Values{}, earlier)
	if err != nil {
		return err
	}
	date := time.Now().UTC().Format(time.RFC3339Nano)
	after, err := logsOf(b, pi, "after", agents.Values{"at": strconv.Itoa(trigger)}, later)
	if err != nil {
		return err
	}
	unchanged, err := logsOf(b, pi, "unchanged", agents.Values{}, later)
	if err != nil {
		return err
	}
	var found, without profile.Profile
	if err := b.decode(&found, "profile", before, after, "--compare", date); err != nil {
		return err
	}
	if err := b.decode(&without, "profile", unchanged); err != nil {
		return err
	}
	truth := 1 - found.Periods[1].CostUSD/without.CostUSD
	printRow("pi", strconv.Itoa(len(later)), words.Percent(truth), words.Percent(found.Comparison.Saving))
	if math.Abs(found.Comparison.Saving-truth) > mostRecoveredOff {
		return fmt.Errorf("profile misses the true saving by over %s", words.WholePercent(mostRecoveredOff))
	}
	return nil
}

// logsOf plays sessions through an agent with the lines for some values, and returns a folder with the logs that it wrote.
func logsOf(b *bench, a *agents.Agent, name string, values agents.Values, sessions []string) (folder string, err error) {
	flags, _, err := paste(b, a, values)
	if err != nil {
		return "", err
	}
	folder = filepath.Join(b.scratch, name)
	if err := os.Mkdir(folder, 0o700); err != nil {
		return "", err
	}
	flags[1] += fmt.Sprintf(` && cp -R "$CTXBENCH_DIR"/%s/. %s`, a.Driver.LogFolder, shell.Word(folder))
	_, err = b.ctxbench(slices.Concat([]string{"run", "--policy", "none"}, sessions, flags)...)
	return folder, err
}
